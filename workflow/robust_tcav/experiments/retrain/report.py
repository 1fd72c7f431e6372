from collections.abc import Iterator

from robust_tcav.core.tables import Tables, leading_series
from robust_tcav.experiments.reporting import FigureInfo, Gallery, ReportSection, view_figure


def _galleries(tables: Tables) -> Iterator[Gallery]:
    photos = leading_series(tables["retrain_photos"]).dropna(subset="original_margin")
    for (model, name, concept), rows in photos.groupby(["model", "class", "concept"], sort=False):
        layer = rows["layer"].unique()[rows["layer"].nunique() // 2]
        ranked = rows[rows["layer"] == layer].assign(flagged=rows["is_added"]).sort_values("original_margin")
        ranked["after"] = ranked["is_added"].map({True: "added; ", False: ""})
        caption = "{after}{original_margin:+.3g}, then {margin:+.3g}"
        sides = {
            "Taken for the concept most firmly": (ranked[ranked["original_margin"] > 0][::-1], caption),
            "Rejected most firmly": (ranked[ranked["original_margin"] <= 0], caption),
        }
        yield Gallery(f"{concept} for {name}, in {model} at {layer} (method {rows['method'].iloc[0]})", sides)


SECTION = ReportSection(
    "Does the CAV mean what you meant?",
    "One run's classifier was shown the class's photos, and then refitted with further concept photos: those that "
    "the study names, or else the class photo that it rejected most firmly. Under a photo is its distance from the "
    "boundary, before and after.",
    table="retrain",
    columns={
        "added": "{added}",
        "taken for the concept": "{original_taken:.0f} → {taken:.0f} of {photos}",
        "score": "{original_score:.2f} → {score:.2f}",
        "CAV accuracy": "{original_accuracy:.2f} → {accuracy:.2f}",
        "cosine": "{cosine:.3f}",
    },
    galleries=_galleries,
    figures={
        "retrain": FigureInfo(
            "Before and after adding photos to the concept",
            ("retrain",),
            "A classifier that takes few of the class's photos for the concept may have learnt a narrower concept than "
            "you meant. A long line is a method that a few photos can steer.",
        ),
        "retrain_view": view_figure(
            "retrain", "The class's photos and the retrained CAV", "The concept lies to the right."
        ),
    },
)
