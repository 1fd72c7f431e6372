"""Discover the components of each of one model's classes. One job does them all, so that the network is loaded once."""

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import chain
from pathlib import Path

from robust_tcav.backends.network_files import NetworkFiles
from robust_tcav.backends.request import ResolvedModel
from robust_tcav.core.shuffling import shuffled
from robust_tcav.experiments.discover.experiment import NEGATIVES
from robust_tcav.scores.design import Design
from robust_tcav.scores.outputs import target_of
from robust_tcav.scores.places import grid_of
from robust_tcav.stages.analysis import Analysis
from robust_tcav.stages.component_maps import ClassPhotos
from robust_tcav.stages.discovery import discovery_rows
from robust_tcav.stages.fit_detectors import FittedDetectors
from robust_tcav.stages.run_experiment import save_rows
from robust_tcav.stages.stored_model import StoredModel
from robust_tcav.store.detector_files import load_at_layer


def default_layer(model: ResolvedModel) -> str:
    """The middle one of those with a grid. A late layer has mixed a small cue into its surroundings."""
    layers = [layer for layer in model.layers if _grid(model, layer)] or model.layers
    return layers[(len(layers) - 1) // 2]


def _grid(model: ResolvedModel, layer: str) -> tuple[int, int] | None:
    return grid_of(model.info.shape_of(layer), model.info.framing.height, model.info.framing.width)


def classes_to_discover(
    analysis: Analysis, minimums: Mapping[str, float], layers: Iterable[str] | None, components: int
) -> list[ClassPhotos]:
    """`minimums` has the least reliance of each class to take."""
    selection, model, seed = analysis.selection, analysis.model, analysis.seed
    grids = {layer: _grid(model, layer) for layer in layers or [default_layer(model)]}

    def negatives(name: str) -> list[str]:
        others = [photos for key, photos in selection.classes.items() if model.labels[key] != model.labels[name]]
        sets = selection.shown["discover"].values() if "discover" in selection.shown else others
        photos = {photo for each in sets for photo in each.files} - selection.classes[name].files.keys()
        return sorted(shuffled(photos, seed, "negatives")[:NEGATIVES])

    keys = {"shapes": {layer: list(model.info.shape_of(layer)) for layer in grids}, "grids": grids, "seed": seed}
    return [
        ClassPhotos.model_validate(
            keys
            | {"photos": list(selection.classes[name].files), "design": Design(groups=selection.classes[name].groups)}
            | {"name": name, "label": model.labels[name], "target": target_of(analysis.gradient)}
            | {"negatives": negatives(name), "components": components, "min_reliance": minimum}
        )
        for name, minimum in minimums.items()
    ]


def run(
    output: Path,
    store: Path,
    model_key: str,
    classes: list[ClassPhotos],
    concepts: dict[str, Path],
    network: NetworkFiles,
) -> None:
    """`concepts` has each one's file of detectors."""
    stored = StoredModel.of_files(store, model_key, network)
    detectors = {name: partial(load_at_layer, FittedDetectors, file) for name, file in concepts.items()}
    save_rows(chain(*(discovery_rows(each, stored, detectors) for each in classes)), output, "discover")
