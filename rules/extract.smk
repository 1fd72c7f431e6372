rule check_models:
    """Refuse an unknown layer or label, or too small a disk, before any slow work. All cores make it run first."""
    input:
        unpack(planned_inputs("check_models")),
    output:
        paths.output("check_models"),
    log:
        paths.log("check_models"),
    priority: 100
    localrule: True
    conda:
        ENVIRONMENT
    threads: costs.cores
    shell:
        RUN_STAGE


rule extract_shard:
    """Put one part of a large study's missing activations and gradients in the store."""
    input:
        unpack(planned_inputs("extract_shard")),
    output:
        paths.output("extract_shard"),
    log:
        paths.log("extract_shard"),
    conda:
        ENVIRONMENT
    threads: costs.threads("extract_shard")
    resources:
        **costs.with_gpu("extract_shard"),
    shell:
        RUN_STAGE


checkpoint extract:
    """Put one model's missing activations and gradients in the store. Later jobs are planned from its receipt."""
    input:
        unpack(planned_inputs("extract")),
    output:
        paths.output("extract"),
    log:
        paths.log("extract"),
    conda:
        ENVIRONMENT
    threads: costs.threads("extract")
    resources:
        **costs.with_gpu("extract"),
    shell:
        RUN_STAGE
