rule run_experiment:
    """Run one experiment on one concept, or on the concepts that share their negatives."""
    input:
        **inputs_of("run_experiment"),
    output:
        rows=paths.output("run_experiment"),
    log:
        paths.log("run_experiment"),
    conda:
        ENVIRONMENT
    resources:
        **costs.of("run_experiment"),
    shell:
        RUN_STAGE


rule run_inspection:
    """Run one inspection on one model. It may load the network."""
    input:
        **inputs_of("run_inspection"),
    output:
        rows=paths.output("run_inspection"),
    log:
        paths.log("run_inspection"),
    conda:
        ENVIRONMENT
    threads: costs.threads
    resources:
        **costs.with_gpu("run_inspection"),
    shell:
        RUN_STAGE


rule gather_experiment:
    """Gather one experiment's jobs into its tables."""
    input:
        **inputs_of("gather_experiment"),
    output:
        results=directory(paths.output("gather_experiment")),
    log:
        paths.log("gather_experiment"),
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        RUN_STAGE


for each in plan.experiments:

    rule:
        """Put one experiment's current tables and pictures under their fixed names."""
        name:
            f"write_{each.name}_tables"
        input:
            task=task_of(plan.report.tables_job(each.name)),
            results=each.results,
            clearing=plan.report.clearing,
        output:
            tables=[table(name) for name in each.experiment.tables],
            pictures=[directory(folder) for folder in plan.report.pictures_of(each.name)],
        log:
            paths.log("write_tables", f"{plan.title}-{each.name}"),
        localrule: True
        conda:
            ENVIRONMENT
        shell:
            RUN_STAGE
