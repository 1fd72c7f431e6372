from robust_tcav.experiments.reporting import FigureInfo, ReportSection

SECTION = ReportSection(
    "How much does the score depend on chance?",
    "The same question was put with every seed against every negative set.",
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
            ("variance", "variance_controls"),
            "The standard deviation of the score over seeds and negative sets. Shorter is steadier, but a score stuck "
            "at 0 or 1 is steady too.",
        ),
        "variance_interval": FigureInfo(
            "How far the mean score could be off",
            ("variance",),
            "The mean score with a 95% bootstrap interval that resamples the seeds, the negative sets, the concept's "
            "photos and the class's photos. It is often wider than the runs suggest, since they all share those "
            "photos.",
        ),
        "variance_sets": FigureInfo(
            "The score against each negative set",
            ("variance", "scores"),
            "Each dot is one seed against one negative set, and a line joins the sets' means. A jagged line means that "
            "the negative set matters; tall columns of dots mean that the seed does.",
        ),
        "variance_shares": FigureInfo(
            "What the variance is due to",
            ("variance",),
            "Larger negative sets cure the share of the negative set, and more concept photos that of the seed, which "
            "picks the training photos. The rest depends on both at once, or on the method's own randomness. From a "
            "few seeds and sets the shares are rough.",
        ),
        "variance_negatives": FigureInfo(
            "How the negative sets' means cluster",
            ("variance_negatives",),
            "Each mark is one set's mean activation, around the mean of all the negatives. The closer they lie, the "
            "less the choice of set matters. The distances are over the whole layer, smallest size first.",
        ),
    },
)
