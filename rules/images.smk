rule fetch_archive:
    """Download an archive, check it and unpack it."""
    input:
        # Its name says all that is in it, so its date is no reason for a download.
        task=ancient(paths.task("fetch_archive")),
    output:
        directory(paths.output("fetch_archive")),
    log:
        paths.log("fetch_archive"),
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        RUN_STAGE


rule select_photos:
    """Choose one model's class photos, concept photos and negative sets."""
    input:
        unpack(planned_inputs("select_photos")),
    output:
        paths.output("select_photos"),
    log:
        paths.log("select_photos"),
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        RUN_STAGE
