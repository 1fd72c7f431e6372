rule score_class:
    """Score and test one class against its concepts."""
    input:
        **inputs_of("score_class"),
    output:
        scores=paths.output("score_class"),
    log:
        paths.log("score_class"),
    group:
        costs.group("score_class", "scores")
    conda:
        ENVIRONMENT
    threads: costs.scoring_threads
    resources:
        **costs.in_group("score_class"),
    shell:
        RUN_STAGE


rule gather_scores:
    """Gather all scores, correct for the number of tests and give the verdicts."""
    input:
        **inputs_of("gather_scores", plan.results_name),
    output:
        results=directory(plan.results),
    log:
        paths.log("gather_scores", plan.title),
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        RUN_STAGE


rule write_tables:
    """Put the study's current results under their fixed names."""
    input:
        task=task_of(plan.report.tables_job()),
        results=plan.results,
        clearing=plan.report.clearing,
    output:
        tables=[table(name) for name in paths.CORE_TABLES],
    log:
        paths.log("write_tables", plan.title),
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        RUN_STAGE


if "accuracy_by_category" in plan.report.tables:

    rule group_accuracy:
        """Summarise the CAVs' accuracy by layer and category, beside the controls'."""
        input:
            task=task_of(plan.report.accuracy_job()),
            summary=table("summary"),
            scores=table("scores"),
            controls=table("controls"),
        output:
            accuracy=table("accuracy_by_category"),
        log:
            paths.log("group_accuracy", plan.title),
        localrule: True
        conda:
            ENVIRONMENT
        shell:
            RUN_STAGE


if "expectations" in plan.report.tables:

    rule judge_expectations:
        """Set each class's expected and rejected concepts against its minimum."""
        input:
            task=task_of(plan.report.expectations_job()),
            tables=list(plan.report.judging_inputs.values()),
        output:
            expectations=table("expectations"),
        log:
            paths.log("judge_expectations", plan.title),
        localrule: True
        conda:
            ENVIRONMENT
        shell:
            RUN_STAGE
