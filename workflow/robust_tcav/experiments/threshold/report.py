from collections.abc import Iterator

from robust_tcav.core.tables import Table
from robust_tcav.experiments.reporting import PLACE, STEADY, Advice, FigureInfo, ReportSection, places

HIGH_SCORE = 0.75


def _noise_scores_too(threshold: Table) -> Iterator[Advice]:
    rows = threshold[~threshold["is_control"] & (threshold["score"] >= HIGH_SCORE)]
    if len(rows := rows[rows["noise_score"] >= rows["score"] - STEADY]):
        where = PLACE + " ({score:.2f}, and {noise_score:.2f} on noise)"
        yield Advice(
            "Noise images score as high as the class",
            f"This holds for {places(rows, where)}. The concept pushes any image towards the class there, so the "
            "plain score does not show that these photos rely on it. Compare the scores with a threshold.",
        )


SECTION = ReportSection(
    "Is the effect larger than a random direction's?",
    "In brackets is the same score with noise images in place of the class's photos.",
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
            ("threshold",),
            "The plain score counts every photo whose sensitivity is above 0. The other two count only those above λ, "
            "which by default is two standard deviations above what random CAVs give. A hollow mark is the same score "
            "with noise images in place of the class's photos: where it matches the filled one, the score is a bias of "
            "the network and not about these photos.",
        ),
        "threshold_distributions": FigureInfo(
            "Where the threshold lies",
            ("threshold_distributions",),
            "The thick bar spans the middle half of the photos and runs, and the thin one 95%. Where a few unsure "
            "photos push λ far beyond the typical sensitivity, go by the cosines.",
        ),
    },
)
