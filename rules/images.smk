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


rule unpack_shards:
    """Unpack the images and labels of Parquet files or WebDataset shards."""
    input:
        **inputs_of("unpack_shards"),
    output:
        samples=directory(paths.output("unpack_shards")),
    log:
        paths.log("unpack_shards"),
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        RUN_STAGE


rule select_photos:
    """Choose one model's class images, concept images and negative sets."""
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
