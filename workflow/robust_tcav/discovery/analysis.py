"""Which images and layers each class's components are found in."""

from collections.abc import Iterable, Mapping

from robust_tcav.backends.outputs import target_of
from robust_tcav.backends.request import ResolvedModel
from robust_tcav.core.shuffling import shuffled
from robust_tcav.discovery.component_maps import ClassImages
from robust_tcav.discovery.settings import NEGATIVES
from robust_tcav.images.design import Design
from robust_tcav.reliance.places import grid_of
from robust_tcav.steps.analysis import Analysis


def default_layer(model: ResolvedModel) -> str:
    """The middle one of those with a grid. A late layer has mixed a small cue into its surroundings."""
    layers = [layer for layer in model.layers if _grid(model, layer)] or model.layers
    return layers[(len(layers) - 1) // 2]


def _grid(model: ResolvedModel, layer: str) -> tuple[int, int] | None:
    return grid_of(model.info.shape_of(layer), model.info.framing.height, model.info.framing.width)


def classes_to_discover(
    analysis: Analysis, minimums: Mapping[str, float], layers: Iterable[str] | None, components: int
) -> list[ClassImages]:
    """`minimums` has the least reliance of each class to take."""
    selection = analysis.selection
    model = analysis.model
    seed = analysis.seed
    grids = {layer: _grid(model, layer) for layer in layers or [default_layer(model)]}

    def negatives(name: str) -> list[str]:
        others = [photos for key, photos in selection.classes.items() if model.labels[key] != model.labels[name]]
        sets = selection.shown["discover"].values() if "discover" in selection.shown else others
        photos = {photo for image_set in sets for photo in image_set.files} - selection.classes[name].files.keys()
        return sorted(shuffled(photos, seed, "negatives")[:NEGATIVES])

    keys = {"shapes": {layer: list(model.info.shape_of(layer)) for layer in grids}, "grids": grids, "seed": seed}
    return [
        ClassImages.model_validate(
            keys
            | {"photos": list(selection.classes[name].files), "design": Design(groups=selection.classes[name].groups)}
            | {"name": name, "label": model.labels[name], "target": target_of(analysis.gradient)}
            | {"negatives": negatives(name), "components": components, "min_reliance": minimum}
        )
        for name, minimum in minimums.items()
    ]
