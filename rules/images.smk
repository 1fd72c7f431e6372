rule fetch_archive:
    """Download an archive, check it and unpack it."""
    input:
        **inputs_of("fetch_archive"),
    output:
        photos=directory(paths.output("fetch_archive")),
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
        **inputs_of("select_photos"),
    output:
        selection=paths.output("select_photos"),
    log:
        paths.log("select_photos"),
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        RUN_STAGE
