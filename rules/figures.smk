rule draw_figure:
    """Draw one figure from the tables, as PNG, SVG or PDF."""
    input:
        unpack(lambda wildcards: inputs_of(plan.figure_job(wildcards.figure))),
    output:
        plan.report.figure(),
    log:
        paths.log("draw_figure", plan.title + "-{figure}-{suffix}"),
    group:
        costs.group("draw_figure", "figures")
    conda:
        ENVIRONMENT
    resources:
        **costs.in_group("draw_figure"),
    shell:
        RUN_STAGE
