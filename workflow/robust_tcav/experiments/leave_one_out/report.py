from collections.abc import Iterator

from robust_tcav.core.messages import listed
from robust_tcav.core.tables import Table, Tables, leading_series
from robust_tcav.experiments.reporting import (
    MOST_GALLERIES,
    PLACE,
    UNSTABLE,
    Advice,
    FigureInfo,
    Gallery,
    ReportSection,
    places,
    view_figure,
)
from robust_tcav.scores.columns import SERIES


def _misfits(fit: Table) -> Iterator[Advice]:
    for (model, concept), rows in fit.drop_duplicates(["model", "concept", "sha256"]).groupby(
        ["model", "concept"], sort=False
    ):
        if len(outside := rows[rows["fit"] < 0].sort_values("fit")):
            cure = "Look at them, and remove only those that do not show the concept."
            if len(outside) > len(rows) / 4:
                cure = (
                    "So many suggest that the folder holds several things, or that these layers do not see the concept."
                )
            yield Advice(
                f"Some photos do not fit “{concept}”",
                f"In {model}, CAVs that did not see them put {len(outside)} of its {len(rows)} photos on the "
                f"negatives' side: {listed(list(outside['file']))}. {cure}",
            )


def _decisive_photos(refits: Table) -> Iterator[Advice]:
    refits = refits.assign(change=(refits["score"] - refits["original_score"]).abs())
    rows = refits[refits["change"] >= UNSTABLE].sort_values("change", ascending=False, kind="stable")
    if len(rows := rows.drop_duplicates(SERIES[:4])):
        where = PLACE + " (from {original_score:.2f} to {score:.2f} without the {role} photo {file})"
        yield Advice(
            "One photo moves the score",
            f"This holds for {places(rows, where)}. More photos on that side would dilute it.",
        )


def _galleries(tables: Tables) -> Iterator[Gallery]:
    refits = leading_series(tables["leave_one_out"]).dropna(subset="cosine")
    refits = refits.assign(change=refits["score"] - refits["original_score"], flagged=False)
    by_concept = dict(list(refits.groupby(["model", "concept"])))
    fits = leading_series(tables["leave_one_out_fit"]).dropna(subset="fit")
    concepts = list(fits.groupby(["model", "concept"], sort=False))
    if len(concepts) > MOST_GALLERIES:
        concepts.sort(key=lambda concept: concept[1]["fit"].min())
    for (model, concept), fit in concepts:
        own = by_concept.get((model, concept), refits[:0])
        worst = fit.assign(flagged=fit["fit"] < 0).sort_values("fit", kind="stable")
        turning = own.sort_values("cosine", kind="stable")
        moving = own[own["change"] != 0].sort_values("change", key=abs, ascending=False, kind="stable")
        rows = {
            "They fit the concept least": (worst, "margin {fit:+.2f}"),
            "Without one, the CAV turns most": (turning, "{role}; cosine {cosine:.3f} at {layer}"),
            "Without one, the score moves most": (moving, "{role}; {change:+.2f} for {class} at {layer}"),
        }
        yield Gallery(f"{concept}, in {model} (method {fit['method'].iloc[0]})", rows)


SECTION = ReportSection(
    "Does any one photo decide the answer?",
    "One run was refitted without each of its training photos. A photo with a red frame falls on the negatives' "
    "side of a CAV that did not see it, on average over the layers: check whether it belongs in the folder.",
    advice={"leave_one_out_fit": _misfits, "leave_one_out": _decisive_photos},
    galleries=_galleries,
    figures={
        "leave_one_out": FigureInfo(
            "Without each training photo in turn",
            ("leave_one_out",),
            "Each mark is the CAV refitted without one photo. Marks far to the left are photos that turn the CAV; "
            "marks far above or below the star are photos that move the score.",
        ),
        "leave_one_out_fit": FigureInfo(
            "How well each photo fits its concept",
            ("leave_one_out_fit",),
            "Each dot is a concept photo's distance from the boundary of a CAV that did not see it, where 1 is "
            "typical. A cross falls on the negatives' side.",
        ),
        "leave_one_out_view": view_figure(
            "leave_one_out",
            "Before and after losing the most influential photo",
            "The photo that turns the CAV furthest.",
        ),
    },
)
