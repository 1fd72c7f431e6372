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
    """Run one repaired model and its original on photos that the repair never saw."""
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
