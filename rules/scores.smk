rule score_class:
    """Score and test one class against its concepts."""
    input:
        unpack(planned_inputs("score_class")),
    output:
        paths.output("score_class"),
    log:
        paths.log("score_class"),
    conda:
        ENVIRONMENT
    shell:
        RUN_STAGE


rule write_tables:
    """Gather all scores, correct for the number of tests and give the verdicts."""
    input:
        unpack(inputs_of_tables),
    output:
        plan.record,
        [plan.tables[name] for name in paths.CORE_TABLES],
    log:
        paths.log("write_tables", plan.title),
    conda:
        ENVIRONMENT
    shell:
        RUN_STAGE
