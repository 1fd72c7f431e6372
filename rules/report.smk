rule write_report:
    """Write the report: one file that opens offline."""
    input:
        unpack(lambda wildcards: inputs_of(plan.report_job())),
    output:
        plan.report.page,
        plan.report.answers,
    log:
        paths.log("write_report", plan.title),
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        RUN_STAGE
