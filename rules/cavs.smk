rule fit_cavs:
    """Fit one concept's CAVs, or the controls, over layers, negative sets, methods and seeds."""
    input:
        unpack(planned_inputs("fit_cavs")),
    output:
        paths.output("fit_cavs"),
    log:
        paths.log("fit_cavs"),
    conda:
        ENVIRONMENT
    shell:
        RUN_STAGE
