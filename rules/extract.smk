rule check_models:
    """Refuse an unknown layer or label before any slow work. Taking all cores makes it run first."""
    input:
        unpack(planned_inputs("check_models")),
    output:
        paths.output("check_models"),
    log:
        paths.log("check_models"),
    priority: 100
    conda:
        ENVIRONMENT
    threads: workflow.cores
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
    threads: network_threads("extract")
    shell:
        RUN_STAGE
