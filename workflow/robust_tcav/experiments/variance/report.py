from robust_tcav.experiments.reporting import FigureInfo, ReportSection

SECTION = ReportSection(
    "How much does the score depend on chance?",
    "The score was computed with every seed, against every negative set.",
    table="variance",
    columns={
        "score ± SD": "{score_mean:.2f} ± {score_sd:.2f}",
        "95% interval": "{score_low:.2f} to {score_high:.2f}",
        "due to the negative set": "{share_negative_set:.0%}",
        "to the seed": "{share_seed:.0%}",
        "to neither": "{share_neither:.0%}",
    },
    figures={
        "variance": FigureInfo(
            "How much the score varies",
            "The standard deviation of the score over seeds and negative sets. A short line is a stable score, or one "
            "that is stuck at 0 or 1.",
            ("variance", "variance_controls"),
        ),
        "variance_interval": FigureInfo(
            "How far the mean score could be off",
            "The mean score, with a 95% bootstrap confidence interval over seeds, negative sets, concept images and "
            "class images. It is often wider than the runs suggest, because they all use the same images.",
            ("variance",),
        ),
        "variance_sets": FigureInfo(
            "The score against each negative set",
            "Each dot is one seed against one negative set, and a line joins the sets' means. A jagged line means that "
            "the negative set matters; tall columns of dots mean that the seed does.",
            ("variance", "scores"),
        ),
        "variance_shares": FigureInfo(
            "What the variance is due to",
            "Larger negative sets reduce the negative set's share. More concept images reduce the seed's, since the "
            "seed picks the training images. The rest comes from both together, or from the method's own randomness. "
            "With few seeds and sets, the shares are rough.",
            ("variance",),
        ),
        "variance_negatives": FigureInfo(
            "How the negative sets' means cluster",
            "Each mark is one set's mean activation, around the mean of all the negatives. The closer they lie, the "
            "less the choice of set matters. The distances are over the whole layer, smallest size first.",
        ),
    },
)
