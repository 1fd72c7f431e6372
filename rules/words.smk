rule find_words:
    """Embed crops of the images with the describer, and find those that show each word."""
    input:
        **inputs_of("find_words"),
    output:
        words=paths.output("find_words"),
    log:
        paths.log("find_words"),
    conda:
        ENVIRONMENT
    threads: costs.threads
    resources:
        **costs.with_gpu("find_words"),
    shell:
        RUN_STAGE


rule scan_words:
    """Screen the words for each class of one model, and erase the best from held-out images."""
    input:
        **inputs_of("scan_words"),
    output:
        rows=paths.output("scan_words"),
    log:
        paths.log("scan_words"),
    conda:
        ENVIRONMENT
    threads: costs.threads
    resources:
        **costs.with_gpu("scan_words"),
    shell:
        RUN_STAGE
