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
            "The alignment of a CAV that separates a concept from the others of its category. To the right of 0, the "
            "concept raises the class more than they do. Each small dot is a seed, and the bar is the 95% interval.",
            ("relative", "relative_scores"),
        ),
        "relative_cosines": FigureInfo(
            "The cosines between the concepts' CAVs",
            "A cosine near 1 means that two concepts have the same direction. The columns are numbered like the rows. "
            "CAVs that share their negatives have a slightly positive cosine even if the concepts are unrelated.",
        ),
    },
)
