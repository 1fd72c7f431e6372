rule score_class:
    """Score and test one class against its concepts."""
    input:
        unpack(planned_inputs("score_class")),
    output:
        paths.output("score_class"),
    log:
        paths.log("score_class"),
    group:
        costs.group("score_class", "scores")
    conda:
        ENVIRONMENT
    resources:
        **costs.in_group("score_class"),
    shell:
        RUN_STAGE


rule gather_scores:
    """Gather all scores, correct for the number of tests and give the verdicts."""
    input:
        task=lambda wildcards: gathering_job().task,
        upstream=lambda wildcards: gathering_job().inputs,
    output:
        directory(plan.results),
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
        unpack(lambda wildcards: inputs_of(plan.tables_job())),
    output:
        [plan.tables[name] for name in paths.CORE_TABLES],
    log:
        paths.log("write_tables", plan.title),
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        RUN_STAGE


if "accuracy_by_category" in plan.derived:

    rule group_accuracy:
        """Summarise the CAVs' accuracy by layer and category, beside the controls'."""
        input:
            unpack(lambda wildcards: inputs_of(plan.derived["accuracy_by_category"])),
        output:
            plan.report.table("accuracy_by_category"),
        log:
            paths.log("group_accuracy", plan.title),
        localrule: True
        conda:
            ENVIRONMENT
        shell:
            RUN_STAGE
