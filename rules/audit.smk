rule draw_clinic:
    """Draw the audit study's photos, and write their table."""
    input:
        unpack(planned_inputs("draw_clinic")),
    output:
        directory(paths.output("draw_clinic")),
    log:
        paths.log("draw_clinic"),
    conda:
        ENVIRONMENT
    resources:
        **costs.of("draw_clinic"),
    shell:
        RUN_STAGE


if "expectations" in plan.derived:

    rule judge_expectations:
        """Set each class's expected and rejected concepts against its minimum alignment."""
        input:
            unpack(lambda wildcards: inputs_of(plan.derived["expectations"])),
        output:
            plan.report.table("expectations"),
        log:
            paths.log("judge_expectations", plan.title),
        localrule: True
        conda:
            ENVIRONMENT
        shell:
            RUN_STAGE


if not plan.settings.photos:

    rule withhold_photos:
        """Clear the report's folder of what runs that showed photos left."""
        input:
            **inputs_of(plan.withholding_job()),
        output:
            plan.report.withheld,
        log:
            paths.log("withhold_photos", plan.title),
        localrule: True
        conda:
            ENVIRONMENT
        shell:
            RUN_STAGE
