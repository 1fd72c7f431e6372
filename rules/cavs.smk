rule fit_cavs:
    """Fit one concept's CAVs, or the controls, over layers, negative sets, methods and seeds."""
    input:
        **inputs_of("fit_cavs"),
    output:
        cavs=paths.output("fit_cavs"),
    log:
        paths.log("fit_cavs"),
    group:
        costs.group("fit_cavs", "cavs")
    conda:
        ENVIRONMENT
    resources:
        **costs.in_group("fit_cavs"),
    shell:
        RUN_STAGE


rule compare_concepts:
    """Measure how nearly one model's concepts point the same way."""
    input:
        **inputs_of("compare_concepts"),
    output:
        similarities=paths.output("compare_concepts"),
    log:
        paths.log("compare_concepts"),
    priority: 1  # else it would hold a core back from the scores, which come next
    group:
        costs.group("compare_concepts", "cavs")
    conda:
        ENVIRONMENT
    resources:
        **costs.in_group("compare_concepts"),
    shell:
        RUN_STAGE
