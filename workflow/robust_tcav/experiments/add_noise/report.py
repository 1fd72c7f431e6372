from robust_tcav.core.tables import Table
from robust_tcav.experiments.reporting import PLACE, UNSTABLE, Advice, FigureInfo, ReportSection, advice_on, view_figure
from robust_tcav.tcav.columns import SERIES


def _stray_photos(summary: Table) -> list[Advice]:
    rows = summary.sort_values("n", kind="stable").drop_duplicates(SERIES).query(f"score_change >= {UNSTABLE}")
    where = PLACE + " (by about {score_change:.2f} with {n} random images)"
    return advice_on(rows, where, "Stray images would move the score", "Keep unrelated images out of those folders.")


SECTION = ReportSection(
    "Would stray images spoil the concept?",
    "One run was refitted with n random images added to the concept, none of them among its negatives.",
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
            "With random images added to the concept",
            "Each small mark is one trial with n random images added, and β is n divided by the number of training "
            "images. A line joins the original to the trials' means. If noise drowns the concept, the line ends at the "
            "controls' mean.",
            ("add_noise", "add_noise_summary"),
        ),
        "add_noise_view": view_figure("Before and after adding random images", "The middle trial of the largest n."),
    },
)
