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
    advice_on,
    view_figure,
)
from robust_tcav.tcav.columns import SERIES


def _misfits(fit: Table) -> Iterator[Advice]:
    photos = fit.drop_duplicates(["model", "concept", "sha256"])
    for (model, concept), rows in photos.groupby(["model", "concept"], sort=False):
        if files := list(rows[rows["fit"] < 0].sort_values("fit")["file"]):
            fact = f"In {model}, {len(files)} of its {len(rows)} images look more like the negatives: {listed(files)}."
            action = "Look at them, and remove only those that do not show the concept."
            if len(files) > len(rows) / 4:
                action = "That is many. The folder may mix several things, or these layers may not see the concept."
            yield Advice(f"Some images do not fit “{concept}”", f"{fact} {action}")


def _decisive_photos(refits: Table) -> list[Advice]:
    refits = refits.assign(change=(refits["score"] - refits["original_score"]).abs())
    rows = refits[refits["change"] >= UNSTABLE].sort_values("change", ascending=False, kind="stable")
    where = PLACE + " (from {original_score:.2f} to {score:.2f} without the {role} image {file})"
    return advice_on(rows.drop_duplicates(SERIES[:4]), where, "One image moves the score", "Add images on that side.")


def _galleries(tables: Tables) -> Iterator[Gallery]:
    refits = leading_series(tables["leave_one_out"]).dropna(subset="cosine")
    refits = refits.assign(change=refits["score"] - refits["original_score"], flagged=False)
    by_concept = dict(list(refits.groupby(["model", "concept"])))
    fits = leading_series(tables["leave_one_out_fit"]).dropna(subset="fit")
    concepts = list(fits.groupby(["model", "concept"], sort=False))
    if len(concepts) > MOST_GALLERIES:
        concepts.sort(key=lambda concept: concept[1]["fit"].min())
    for (model, concept), fit in concepts:
        concept_refits = by_concept.get((model, concept), refits[:0])
        worst = fit.assign(flagged=fit["fit"] < 0).sort_values("fit", kind="stable")
        turning = concept_refits.sort_values("cosine", kind="stable")
        moving = concept_refits[concept_refits["change"] != 0].sort_values(
            "change", key=abs, ascending=False, kind="stable"
        )
        rows = {
            "They fit the concept least": (worst, "fit {fit:+.2f}"),
            "Largest change in the CAV if removed": (turning, "{role}; cosine {cosine:.3f} at {layer}"),
            "Largest score change if removed": (moving, "{role}; {change:+.2f} for {class} at {layer}"),
        }
        yield Gallery(f"{concept}, in {model} (method {fit['method'].iloc[0]})", rows)


SECTION = ReportSection(
    "Does any one image decide the answer?",
    "One run was refitted without each of its training images in turn. A red frame marks an image that looks more like "
    "the negatives, to a CAV that was not trained on it. Check whether that image belongs in the folder.",
    advice={"leave_one_out_fit": _misfits, "leave_one_out": _decisive_photos},
    galleries=_galleries,
    figures={
        "leave_one_out": FigureInfo(
            "Without each training image in turn",
            "Each mark is the CAV refitted without one image. Marks far to the left are images that turn the CAV; "
            "marks far above or below the star are images that move the score.",
        ),
        "leave_one_out_fit": FigureInfo(
            "How well each image fits its concept",
            "Each dot is a concept image's distance from the boundary of a CAV that did not see it, where 1 is "
            "typical. A cross falls on the negatives' side.",
        ),
        "leave_one_out_view": view_figure("Without the most influential image", "That image turns the CAV furthest."),
    },
)
