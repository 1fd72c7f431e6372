rule draw_pictures:
    """Draw one set of the caption study's pictures."""
    input:
        unpack(planned_inputs("draw_pictures")),
    output:
        directory(paths.output("draw_pictures")),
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
    """Train one caption network, on one thread so that its weights do not depend on --cores."""
    input:
        unpack(planned_inputs("train_network")),
    output:
        directory(paths.output("train_network")),
    log:
        paths.log("train_network"),
    priority: 10
    conda:
        ENVIRONMENT
    resources:
        **costs.of("train_network"),
    shell:
        RUN_TRAINING


if "caption_truth" in plan.derived:

    rule compare_truth:
        """Set each caption network's known cue beside TCAV's answer."""
        input:
            unpack(lambda wildcards: inputs_of(plan.derived["caption_truth"])),
        output:
            plan.report.table("caption_truth"),
        log:
            paths.log("compare_truth", plan.title),
        localrule: True
        conda:
            ENVIRONMENT
        shell:
            RUN_STAGE


if "caption_saliency" in plan.derived:

    rule compare_saliency:
        """Set the saliency maps beside each caption network's known cue and TCAV's answer."""
        input:
            unpack(lambda wildcards: inputs_of(plan.derived["caption_saliency"])),
        output:
            plan.report.table("caption_saliency"),
        log:
            paths.log("compare_saliency", plan.title),
        localrule: True
        conda:
            ENVIRONMENT
        shell:
            RUN_STAGE
