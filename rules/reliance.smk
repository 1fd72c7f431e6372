rule describe_negatives:
    """Find the mean and covariance of the negatives at each layer."""
    input:
        **inputs_of("describe_negatives"),
    output:
        background=paths.output("describe_negatives"),
    log:
        paths.log("describe_negatives"),
    priority: 2  # the erasures wait for it, and they take longest
    conda:
        ENVIRONMENT
    resources:
        **costs.of("describe_negatives"),
    shell:
        RUN_STAGE


rule fit_detectors:
    """Fit the detectors that find one concept at any place of a layer, on its images and on resamples of them."""
    input:
        **inputs_of("fit_detectors"),
    output:
        detectors=paths.output("fit_detectors"),
    log:
        paths.log("fit_detectors"),
    priority: 1
    group:
        costs.group("fit_detectors", "detectors")
    conda:
        ENVIRONMENT
    resources:
        **costs.in_group("fit_detectors"),
    shell:
        RUN_STAGE


rule erase_concepts:
    """Run one model with and without each concept: in its layers, and in the pixels where there is an edit."""
    input:
        **inputs_of("erase_concepts"),
    output:
        erasures=paths.output("erase_concepts"),
    log:
        paths.log("erase_concepts"),
    conda:
        ENVIRONMENT
    threads: costs.threads
    resources:
        **costs.with_gpu("erase_concepts"),
    shell:
        RUN_STAGE


if plan.reliance:

    rule gather_reliance:
        """Gather all layer tests and pixel tests into tables."""
        input:
            **inputs_of("gather_reliance", plan.reliance.results_name),
        output:
            results=directory(plan.reliance.results),
        log:
            paths.log("gather_reliance", plan.title),
        localrule: True
        conda:
            ENVIRONMENT
        shell:
            RUN_STAGE

    rule write_reliance_tables:
        """Put the current tables of reliance under their fixed names."""
        input:
            task=task_of(plan.report.tables_job("reliance")),
            results=plan.reliance.results,
            clearing=plan.report.clearing,
        output:
            tables=list(plan.report.reliance_tables.values()),
        log:
            paths.log("write_tables", f"{plan.title}-reliance"),
        localrule: True
        conda:
            ENVIRONMENT
        shell:
            RUN_STAGE


if "ranking" in plan.report.tables:

    rule rank_concepts:
        """Give each class and concept one finding, and rank them."""
        input:
            task=task_of(plan.report.ranking_job()),
            tables=list(plan.report.ranking_inputs.values()),
        output:
            ranking=table("ranking"),
        log:
            paths.log("rank_concepts", plan.title),
        localrule: True
        conda:
            ENVIRONMENT
        shell:
            RUN_STAGE
