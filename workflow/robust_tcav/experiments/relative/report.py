from robust_tcav.experiments.reporting import FigureInfo, ReportSection

SECTION = ReportSection(
    "Does the concept matter more than its rivals?",
    "These CAVs separate a concept from the others of its category, or from all others where it has none.",
    table="relative",
    columns={
        "against": "{against}",
        "verdict": "{verdict}",
        "alignment (95% interval)": "{alignment:+.4f} ({alignment_low:+.4f} to {alignment_high:+.4f})",
        "score ± SD": "{score_mean:.2f} ± {score_sd:.2f}",
        "CAV accuracy": "{accuracy:.2f}",
        "adjusted p": "{p_adjusted:.2g}",
    },
    figures={
        "relative": FigureInfo(
            "Each concept against its rivals",
            ("relative", "relative_scores"),
            "The alignment of a CAV that separates a concept from the others of its category. To the right of 0, the "
            "concept raises the class more than they do. Each small dot is a seed, and the bar is the 95% interval.",
        ),
        "relative_cosines": FigureInfo(
            "The cosines between the concepts' CAVs",
            ("relative_cosines",),
            "These are the ordinary CAVs, against the negatives; the columns are numbered like the rows. Near 1, two "
            "concepts are one direction. CAVs that share their negatives lean a little the same way for that reason "
            "alone.",
        ),
    },
)
