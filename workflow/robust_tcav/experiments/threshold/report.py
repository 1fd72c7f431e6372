from robust_tcav.core.tables import Table
from robust_tcav.experiments.reporting import PLACE, STEADY, Advice, FigureInfo, ReportSection, advice_on

HIGH_SCORE = 0.75


def _noise_scores_too(threshold: Table) -> list[Advice]:
    rows = threshold.query(f"not is_control and score >= {HIGH_SCORE} and noise_score >= score - {STEADY}")
    where = PLACE + " ({score:.2f}, and {noise_score:.2f} on noise)"
    action = "There the concept pushes any image towards the class. Use the scores with a threshold instead."
    return advice_on(rows, where, "Noise images score as high as the class", action)


SECTION = ReportSection(
    "Is the effect larger than a random direction's?",
    "In brackets is the same score with noise images in place of the class's images.",
    table="threshold",
    columns={
        "score": "{score:.2f} ({noise_score:.2f})",
        "sensitivity above λ": "{score_lambda:.2f} ({noise_score_lambda:.2f})",
        "its λ": "{lambda:.2g}",
        "cosine above λ": "{score_lambda_cosine:.2f} ({noise_score_lambda_cosine:.2f})",
        "λ for cosines": "{lambda_cosine:.2g}",
    },
    advice={"threshold": _noise_scores_too},
    figures={
        "threshold": FigureInfo(
            "Scores with a threshold",
            "The plain score counts images whose sensitivity is above 0. The other two count only those above λ, by "
            "default the random CAVs' mean plus two standard deviations. A hollow mark is the score on noise images. "
            "If it matches the filled mark, the score reflects the network and not your images.",
        ),
        "threshold_distributions": FigureInfo(
            "Where the threshold lies",
            "The thick bar covers the middle half of the images and runs, and the thin bar 95%. A few images with "
            "large gradients can make λ far larger than a typical sensitivity. In that case, use the cosines.",
        ),
    },
)
