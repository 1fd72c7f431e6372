from collections.abc import Iterator

from robust_tcav.core.tables import Table
from robust_tcav.experiments.reporting import STEADY, Advice, FigureInfo, ReportSection, advice_on, view_figure
from robust_tcav.tcav.columns import SERIES


def _more_photos(summary: Table) -> Iterator[Advice]:
    rows = summary.dropna(subset="score_error").sort_values("n", kind="stable").drop_duplicates(SERIES)
    worst = rows.sort_values("score_error", ascending=False, kind="stable").drop_duplicates("concept")
    worst, is_few = worst.assign(times=(worst["score_error"] / STEADY) ** 2), worst["score_error"] > STEADY
    where = "“{concept}” (±{score_error:.2f} for “{class}” at {layer} of {model}; about {times:.1f} times as many)"
    action = f"Add that many images to bring the score's standard error down to {STEADY}."
    yield from advice_on(worst[is_few], where, "More images would steady the score", action)
    enough = f"The choice of concept images gives the score a standard error of {STEADY} or less."
    yield from advice_on(worst[~is_few], "“{concept}”", "More images would change little", enough)


SECTION = ReportSection(
    "Are there enough concept images?",
    "One run was refitted without n of the concept's training images. How far the score moves gives its standard "
    "error, which is most reliable at the smallest n. Four times as many images would halve it.",
    table="remove_summary",
    columns={
        "removed": "{removed:.0f} of {training_photos}",
        "original score": "{original_score:.2f}",
        "score ± SD": "{score_mean:.2f} ± {score_sd:.2f}",
        "mean cosine": "{cosine_mean:.2f}",
        "standard error": "{score_error:.3f}",
    },
    advice={"remove_summary": _more_photos},
    figures={
        "remove": FigureInfo(
            "With fewer concept images",
            "Each small mark is one trial without n of the concept's training images. A line joins the original (the "
            "star) to the trials' means. If the marks stay level with the star, the score does not depend on those "
            "photos.",
            ("remove", "remove_summary"),
        ),
        "remove_spread": FigureInfo(
            "How alike each concept's images are",
            "The images' mean distance from their own mean. At 1 they are as varied as the negatives.",
        ),
        "remove_view": view_figure("Before and after removing images", "The middle trial of the largest n."),
    },
)
