import re
import shutil
from pathlib import Path

from snakemake.exceptions import WorkflowError


rule repair_model:
    """Take concepts out of one model, and tune its later layers on stored activations."""
    input:
        **inputs_of("repair_model"),
    output:
        model=directory(paths.output("repair_model")),
    log:
        paths.log("repair_model"),
    conda:
        ENVIRONMENT
    threads: costs.threads
    resources:
        **costs.with_gpu("repair_model"),
    shell:
        RUN_STAGE


rule assess_repair:
    """Run the release check's tests on one repaired model and its original, with images that the repair never saw."""
    input:
        **inputs_of("assess_repair"),
    output:
        rows=paths.output("assess_repair"),
    log:
        paths.log("assess_repair"),
    conda:
        ENVIRONMENT
    threads: costs.threads
    resources:
        **costs.with_gpu("assess_repair"),
    shell:
        RUN_STAGE


if plan.saved_files:

    rule write_repaired_model:
        """Put a repaired model's file in the report. Only the finished repair says whether there is one."""
        input:
            results=lambda wildcards: plan.saved_files[wildcards.saved][0],
        output:
            model="{saved}",
        wildcard_constraints:
            saved="|".join(map(re.escape, plan.saved_files)),
        localrule: True
        run:
            source = Path(*plan.saved_files[wildcards.saved])
            if not source.exists():
                raise WorkflowError(
                    "The repair saved no such file. It saves none for a model that it made no better."
                )
            shutil.copyfile(source, output.model)
