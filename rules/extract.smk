rule check_models:
    """Refuse an unknown layer or label, or too small a disk, before any slow work. All cores make it run first."""
    input:
        **inputs_of("check_models"),
    output:
        checked=paths.output("check_models"),
    log:
        paths.log("check_models"),
    priority: 100
    localrule: True
    conda:
        ENVIRONMENT
    threads: snakemake_state.cores
    shell:
        RUN_STAGE


rule extract_shard:
    """Put one part of a large study's missing activations and gradients in the store."""
    input:
        **inputs_of("extract_shard"),
    output:
        manifest=paths.output("extract_shard"),
    log:
        paths.log("extract_shard"),
    conda:
        ENVIRONMENT
    threads: costs.threads
    resources:
        **costs.with_gpu("extract_shard"),
    shell:
        RUN_STAGE


checkpoint extract:
    """Put one model's missing activations and gradients in the store. Later jobs are planned from its manifest."""
    input:
        **inputs_of("extract"),
    output:
        manifest=paths.output("extract"),
    log:
        paths.log("extract"),
    conda:
        ENVIRONMENT
    threads: costs.threads
    resources:
        **costs.with_gpu("extract"),
    shell:
        RUN_STAGE
