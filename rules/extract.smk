rule check_models:
    """Refuse an unknown layer or label, or too small a disk, before any slow work. All cores make it run first."""
    input:
        task=task_of(),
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
        task=task_of(),
        selection=made_by("select_photos"),
        archives=made_by("fetch_archive"),
        pictures=made_by("draw_pictures"),
        network=made_by("train_network"),
    output:
        receipt=paths.output("extract_shard"),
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
    """Put one model's missing activations and gradients in the store. Later jobs are planned from its receipt."""
    input:
        task=task_of(),
        selection=made_by("select_photos"),
        archives=made_by("fetch_archive"),
        pictures=made_by("draw_pictures"),
        network=made_by("train_network"),
        shards=made_by("extract_shard"),
    output:
        receipt=paths.output("extract"),
    log:
        paths.log("extract"),
    conda:
        ENVIRONMENT
    threads: costs.threads
    resources:
        **costs.with_gpu("extract"),
    shell:
        RUN_STAGE
