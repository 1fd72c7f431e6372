"""Which images and layers each class's components are found in."""

from collections.abc import Iterable, Mapping

from robust_tcav.backends.outputs import target_of
from robust_tcav.core.shuffling import shuffled
from robust_tcav.discovery.component_maps import ClassImages
from robust_tcav.discovery.settings import NEGATIVES
from robust_tcav.images.design import Design
from robust_tcav.images.folders import joined
from robust_tcav.reliance.analysis import RelianceAnalysis
from robust_tcav.reliance.places import grid_in, middle_layer
from robust_tcav.steps.analysis import Analysis


def classes_to_discover(
    analysis: Analysis, minimums: Mapping[str, float | None], layers: Iterable[str] | None, components: int
) -> list[ClassImages]:
    """`minimums` has the classes to take, each with any `min_reliance` that it was given."""
    selection = analysis.selection
    model = analysis.model
    reliance = RelianceAnalysis(analysis)
    grids = {layer: grid_in(model, layer) for layer in layers or [middle_layer(model)]}
    given = {photo for photos in selection.shown.get("discover", {}).values() for photo in photos.files}
    class_of = joined(selection.classes).class_of
    classes = []
    for name, minimum in minimums.items():
        photos = selection.classes[name]
        rivals = reliance.images.other_classes(name)
        negatives = sorted(shuffled(given - photos.files.keys(), analysis.seed, "negatives")[:NEGATIVES] or rivals)
        classes.append(
            ClassImages(
                shapes={layer: list(model.info.shape_of(layer)) for layer in grids},
                grids=grids,
                photos=list(photos.files),
                design=Design(groups=photos.groups),
                seed=analysis.seed,
                name=name,
                label=model.labels[name],
                target=target_of(analysis.gradient),
                negatives=negatives,
                negative_classes=[] if given else [class_of[photo] for photo in negatives],
                gap=reliance.gap(name, rivals or negatives),
                components=components,
                min_reliance=minimum,
            )
        )
    return classes
