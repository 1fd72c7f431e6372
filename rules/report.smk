rule draw_figure:
    """Draw one figure from the tables, as PNG, SVG or PDF."""
    input:
        task=lambda wildcards: this_run.task(plan.report.figure_job(wildcards.figure)),
        tables=lambda wildcards: [table(name) for name in FIGURES[wildcards.figure].tables],
        pictures=lambda wildcards: plan.report.pictures_of(FIGURES[wildcards.figure].section),
    output:
        figure=plan.report.figure(),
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


rule write_report:
    """Write the report: one file that opens offline."""
    input:
        task=task_of(plan.report.page_job()),
        results=RESULTS,
        tables=list(plan.report.tables.values()),
        figures=list(plan.report.figures.values()),
        pictures=PICTURES,
    output:
        page=plan.report.page,
        answers=plan.report.answers,
        for_programs=plan.report.answers_json,
    log:
        paths.log("write_report", plan.title),
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        RUN_STAGE


if plan.report.clearing:

    rule withhold_photos:
        """Clear the report's folder of what runs that showed images left."""
        input:
            task=task_of(plan.report.withholding_job()),
        output:
            clearing=plan.report.clearing,
        log:
            paths.log("withhold_photos", plan.title),
        localrule: True
        conda:
            ENVIRONMENT
        shell:
            RUN_STAGE
