rule run_experiment:
    """Run one experiment on one concept, or on the concepts that share their negatives."""
    input:
        unpack(planned_inputs("run_experiment")),
    output:
        paths.output("run_experiment"),
    log:
        paths.log("run_experiment"),
    conda:
        ENVIRONMENT
    resources:
        **costs.of("run_experiment"),
    shell:
        RUN_STAGE


rule run_inspection:
    """Look at one model's concepts: embed, sort, map, dream, perturb, compare them, or draw saliency maps."""
    input:
        unpack(planned_inputs("run_inspection")),
    output:
        paths.output("run_inspection"),
    log:
        paths.log("run_inspection"),
    conda:
        ENVIRONMENT
    threads: costs.threads("run_inspection")
    resources:
        **costs.with_gpu("run_inspection"),
    shell:
        RUN_STAGE


rule gather_experiment:
    """Gather one experiment's jobs into its tables."""
    input:
        task=lambda wildcards: experiment_job(wildcards.job).task,
        upstream=lambda wildcards: experiment_job(wildcards.job).inputs,
    output:
        directory(paths.output("gather_experiment")),
    log:
        paths.log("gather_experiment"),
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        RUN_STAGE


for experiment in plan.experiments.values():

    rule:
        """Put one experiment's current tables and pictures under their fixed names."""
        name:
            f"write_{experiment.name}_tables"
        input:
            **inputs_of(plan.tables_job(experiment)),
        output:
            [plan.tables[name] for name in experiment.tables],
            [directory(folder) for folder in plan.pictures(experiment.name)],
        log:
            paths.log("write_tables", f"{plan.title}-{experiment.name}"),
        localrule: True
        conda:
            ENVIRONMENT
        shell:
            RUN_STAGE
