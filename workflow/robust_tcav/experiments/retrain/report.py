from collections.abc import Iterator

from robust_tcav.core.tables import Tables, at_middle_layer, leading_series
from robust_tcav.experiments.reporting import FigureInfo, Gallery, ReportSection, view_figure

GALLERY = "{concept} for {class}, in {model} at {layer} (method {method})"


def _galleries(tables: Tables) -> Iterator[Gallery]:
    photos = leading_series(tables["retrain_photos"]).dropna(subset="original_margin")
    for _, rows in photos.groupby(["model", "class", "concept"], sort=False):
        ranked = at_middle_layer(rows.assign(flagged=rows["is_added"])).sort_values("original_margin")
        ranked["after"] = ranked["is_added"].map({True: "added; ", False: ""})
        caption = "{after}{original_margin:+.3g}, then {margin:+.3g}"
        sides = {
            "Most like the concept": (ranked[ranked["original_margin"] > 0][::-1], caption),
            "Least like the concept": (ranked[ranked["original_margin"] <= 0], caption),
        }
        yield Gallery(GALLERY.format_map(ranked.iloc[0]), sides)


SECTION = ReportSection(
    "Does the CAV mean what you meant?",
    "One run's CAV classified the class images. It was then refitted with the extra concept images that the study "
    "names, or else with the class image least like the concept. Under each image is its margin, before and after.",
    table="retrain",
    columns={
        "added": "{added}",
        "classified as the concept": "{original_taken:.0f} → {taken:.0f} of {photos}",
        "score": "{original_score:.2f} → {score:.2f}",
        "CAV accuracy": "{original_accuracy:.2f} → {accuracy:.2f}",
        "cosine": "{cosine:.3f}",
    },
    galleries=_galleries,
    figures={
        "retrain": FigureInfo(
            "Before and after adding images to the concept",
            "If a CAV classifies few class images as the concept, it may have learnt a narrower concept than you "
            "meant. A long line means that a few images change the result a lot.",
        ),
        "retrain_view": view_figure("The class's images and the retrained CAV", "The concept lies to the right."),
    },
)
