rule draw_pictures:
    """Draw one set of a demo's pictures."""
    input:
        **inputs_of("draw_pictures"),
    output:
        photos=directory(paths.output("draw_pictures")),
    log:
        paths.log("draw_pictures"),
    group:
        costs.group("draw_pictures", "pictures")
    conda:
        ENVIRONMENT
    resources:
        **costs.in_group("draw_pictures"),
    shell:
        RUN_STAGE


rule train_network:
    """Train one of a demo's networks, on one thread so that its weights do not depend on --cores."""
    input:
        **inputs_of("train_network"),
    output:
        network=directory(paths.output("train_network")),
    log:
        paths.log("train_network"),
    priority: 10
    conda:
        ENVIRONMENT
    resources:
        **costs.of("train_network"),
    shell:
        RUN_TRAINING


for name, each in plan.report.demo_tables.items():

    rule:
        """Set what a demo's networks are known to use beside what the study found."""
        name:
            each.rule
        input:
            task=task_of(plan.report.demo_job(name, plan.networks)),
            networks=list(plan.networks.values()),
            tables=[table(other) for other in each.tables],
            pictures=plan.report.pictures_of(each.pictures),
        output:
            truth=table(name),
        log:
            paths.log(each.rule, plan.title),
        localrule: True
        conda:
            ENVIRONMENT
        shell:
            RUN_STAGE
