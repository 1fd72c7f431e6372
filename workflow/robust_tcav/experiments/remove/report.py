from collections.abc import Iterator

from robust_tcav.core.tables import Table
from robust_tcav.experiments.reporting import STEADY, Advice, FigureInfo, ReportSection, places, view_figure
from robust_tcav.scores.columns import SERIES


def _more_photos(summary: Table) -> Iterator[Advice]:
    rows = summary.dropna(subset="score_error").sort_values("n", kind="stable").drop_duplicates(SERIES)
    worst = rows.sort_values("score_error", ascending=False, kind="stable").drop_duplicates("concept")
    if len(short := worst[worst["score_error"] > STEADY]):
        short = short.assign(times=(short["score_error"] / STEADY) ** 2)
        where = "“{concept}” (±{score_error:.2f} for “{class}” at {layer} of {model}; about {times:.1f} times as many)"
        yield Advice(
            "More photos would steady the score",
            f"With other photos of the same kind, one run's score would differ. To bring its standard error down to "
            f"{STEADY}, add photos to {places(short, where)}.",
        )
    if len(enough := worst[worst["score_error"] <= STEADY]):
        yield Advice(
            "More photos would change little",
            f"The score's standard error from the choice of concept photos is at most {STEADY} for "
            f"{places(enough, '“{concept}”')}.",
        )


SECTION = ReportSection(
    "Are there enough concept photos?",
    "One run was refitted without n of the concept's training photos. The standard error follows from how far the "
    "score then moves, best at the smallest n. Four times the photos would halve it.",
    table="remove_summary",
    columns={
        "removed": "{n} of {training_photos}",
        "original score": "{original_score:.2f}",
        "score ± SD": "{score_mean:.2f} ± {score_sd:.2f}",
        "mean cosine": "{cosine_mean:.2f}",
        "standard error": "{score_error:.3f}",
    },
    advice={"remove_summary": _more_photos},
    figures={
        "remove": FigureInfo(
            "With fewer concept photos",
            ("remove", "remove_summary"),
            "Each small mark is one trial without n of the concept's training photos, and a line joins the original to "
            "the trials' means. A cloud that stays level with the star is a score that does not need these very "
            "photos.",
        ),
        "remove_spread": FigureInfo(
            "How alike each concept's photos are",
            ("remove_spread",),
            "The photos' mean distance from their own mean. At 1 they are as varied as the negatives.",
        ),
        "remove_view": view_figure("remove", "Before and after removing photos", "The middle trial of the largest n."),
    },
)
