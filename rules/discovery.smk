rule discover_components:
    """Factorise each class of one model into components, and erase each from held-out images."""
    input:
        **inputs_of("discover_components"),
    output:
        rows=paths.output("discover_components"),
    log:
        paths.log("discover_components"),
    conda:
        ENVIRONMENT
    threads: costs.threads
    resources:
        **costs.with_gpu("discover_components"),
    shell:
        RUN_STAGE


rule search_photos:
    """Pass one part of a large set through one model, and read each concept's detectors."""
    input:
        **inputs_of("search_photos"),
    output:
        rows=paths.output("search_photos"),
    log:
        paths.log("search_photos"),
    conda:
        ENVIRONMENT
    threads: costs.threads
    resources:
        **costs.with_gpu("search_photos"),
    shell:
        RUN_STAGE


rule gather_search:
    """Gather the parts of a search, and count the images that show each concept."""
    input:
        **inputs_of("gather_search"),
    output:
        results=directory(paths.output("gather_search")),
    log:
        paths.log("gather_search"),
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        RUN_STAGE
