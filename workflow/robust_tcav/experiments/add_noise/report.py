from collections.abc import Iterator

from robust_tcav.core.tables import Table
from robust_tcav.experiments.reporting import PLACE, UNSTABLE, Advice, FigureInfo, ReportSection, places, view_figure
from robust_tcav.scores.columns import SERIES


def _stray_photos(summary: Table) -> Iterator[Advice]:
    fewest = summary.sort_values("n", kind="stable").drop_duplicates(SERIES)
    if len(rows := fewest[fewest["score_change"] >= UNSTABLE]):
        yield Advice(
            "Stray photos would move the score",
            f"This holds for {places(rows, PLACE + ' (by about {score_change:.2f} with {n} random photos)')}. Keep "
            "those folders clean.",
        )


SECTION = ReportSection(
    "Would stray photos spoil the concept?",
    "One run was refitted with n random photos added to the concept, none of them among its negatives.",
    table="add_noise_summary",
    columns={
        "added": "{n} (β = {beta:.2f})",
        "original score": "{original_score:.2f}",
        "score ± SD": "{score_mean:.2f} ± {score_sd:.2f}",
        "controls' score": "{baseline:.2f}",
        "mean cosine": "{cosine_mean:.2f}",
    },
    advice={"add_noise_summary": _stray_photos},
    figures={
        "add_noise": FigureInfo(
            "With random photos added to the concept",
            ("add_noise", "add_noise_summary"),
            "Each small mark is one trial with n random photos added; β is n over the concept's training photos. A "
            "line joins the original to the trials' means. A concept that drowns ends at the controls' mean.",
        ),
        "add_noise_view": view_figure(
            "add_noise", "Before and after adding random photos", "The middle trial of the largest n."
        ),
    },
)
