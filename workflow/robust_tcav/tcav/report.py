"""How to read the figures of figures.py."""

from robust_tcav.steps.section import FigureInfo

FIGURES = {
    "scores": FigureInfo(
        "TCAV scores against the controls",
        "The score is the share of the class's images that the concept pushes towards the class. Each small dot is one "
        "CAV. The large mark is their mean, and is filled if the effect is significant. The controls are CAVs between "
        "two negative sets, and show what chance alone gives.",
        ("summary", "scores", "controls"),
    ),
    "alignment": FigureInfo(
        "Alignment: how strong is the effect?",
        "Alignment is the mean cosine between the CAV and the class's gradients. It can rank concepts that all score "
        "1.00. Compare it only within a layer, since wider layers give smaller cosines. Each small dot is one CAV, and "
        "the bar is the 95% confidence interval.",
        ("summary", "scores", "controls"),
    ),
    "accuracy": FigureInfo(
        "CAV accuracy by layer",
        "How well each CAV separates held-out concept images from held-out negatives. An accuracy near 0.5 is chance: "
        "the layer does not separate the concept, and its CAV means little.",
        ("summary", "scores", "controls"),
    ),
    "accuracy_by_category": FigureInfo(
        "CAV accuracy by layer and category",
        "A line follows one concept from the early layers at the top to the late ones, with a bar of one standard "
        "deviation over the runs. The grey controls should stay at 0.5.",
    ),
    "sensitivities": FigureInfo(
        "Sensitivity of each class image",
        "Each dot is one class image's sensitivity, averaged over the runs. The bar covers the middle half, and the "
        "mark is the median. If the bar crosses 0, a small change can move the score a lot. The axis is logarithmic "
        "where a few images are far larger than the rest.",
    ),
}
