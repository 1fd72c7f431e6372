"""Discovering a model's concepts without a study."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from robust_tcav.api.by_class import Classes, by_class
from robust_tcav.api.images import ImagesArgument
from robust_tcav.api.memory_store import MemoryStore
from robust_tcav.api.results import one_of
from robust_tcav.api.serialising import serialised
from robust_tcav.api.setting_up import ModelArgument, check_images, resolved
from robust_tcav.api.shown import ShownResults, cell_of_cards, with_pictures
from robust_tcav.audit.settings import Minimums
from robust_tcav.core.files import write_json
from robust_tcav.core.messages import StudyError
from robust_tcav.core.settings import Seed, checked
from robust_tcav.core.tables import NamedRow
from robust_tcav.discovery.analysis import classes_to_discover
from robust_tcav.discovery.cards import component_cards
from robust_tcav.discovery.naming import Namer
from robust_tcav.discovery.rows import discovery_rows
from robust_tcav.discovery.sentences import component_lines
from robust_tcav.discovery.settings import DiscoverSettings
from robust_tcav.images.components import Component
from robust_tcav.images.image import ImageCollection
from robust_tcav.reliance.places import middle_layer
from robust_tcav.steps.base import NOTHING_TO_COMPARE
from robust_tcav.steps.gathering import gathered, with_origin
from robust_tcav.tcav.analysis import TcavAnalysis
from robust_tcav.tcav.settings import CavSettings

if TYPE_CHECKING:
    from robust_tcav.plotting.page import NotebookFigure


class Discovery(ShownResults):
    """`components` has a row for each component, and `photos` one for each component and class image."""

    def __init__(
        self, tables: dict[str, pd.DataFrame], warnings: Sequence[str], images: ImageCollection, cell: str
    ) -> None:
        self._cell = cell
        self._images = images
        self._found = tables["discover"]
        self.components = self._found.drop(columns="concept_file")
        self.photos = tables["discover_photos"]
        super().__init__(tables | {"discover": self.components}, [*component_lines(self.components)], warnings)

    def plot(self) -> "NotebookFigure":
        """The sheet of crops and maps, as a Matplotlib figure."""
        from robust_tcav.discovery.figures import draw_discover
        from robust_tcav.plotting.theme import themed

        with themed():
            return draw_discover(self.components, self.tables["discover_examples"])

    def concept(self, name: Any, component: int, layer: str | None = None) -> dict[str, Any]:
        """A class's component, as a concept for `score` or `search`, on this model or another."""
        found = self._component(name, component, layer)
        return {"component": found, "found_in": [self._images[region.photo] for region in found.regions]}

    def save(self, name: Any, component: int, file: str | os.PathLike[str], layer: str | None = None) -> None:
        """Write the file that a study names under `component`."""
        write_json(Path(file).expanduser(), self._component(name, component, layer))

    def _component(self, name: Any, number: int, layer: str | None) -> Component:
        rows = self._found
        for column, value in {"class": name, "layer": layer, "component": number}.items():
            cells = rows[column].astype(str)
            rows = rows[cells == one_of(None if value is None else str(value), cells.unique(), column)]
        component: Component = rows["concept_file"].iloc[0]
        return component

    def _repr_html_(self) -> str:
        return self._cell


@serialised
def discover(
    model: Any,
    classes: Classes,
    negatives: ImagesArgument | Sequence[ImagesArgument] | None = None,
    *,
    concepts: Mapping[str, ImagesArgument | Mapping[str, Any]] | None = None,
    layers: str | Sequence[str] | None = None,
    components: int = DiscoverSettings().components,
    min_reliance: float | None = None,
    describer: str | os.PathLike[str] | Literal[False] | None = None,
    seed: int = 0,
    show_scans: bool = False,
    **model_keys: Any,
) -> Discovery:
    """Find the components that each class uses, from its images alone, and rank them by reliance.

    Args:
        model: A `Model`, or anything that makes one with `model_keys`.
        classes: The images of each class, as for `score`.
        negatives: Other images to compare a class with. By default, those of the other classes.
        concepts: By name, as for `score`. They only help to name the components.
        layers: The layers to look at. By default, the middle one of the model's default layers.
        components: How many to find in each class and layer.
        min_reliance: The smallest effect that matters, in log-odds. By default, it is 15% of the class's gap.
        describer: The SigLIP or CLIP model that names the components. `False` leaves them unnamed.
        seed: It decides every random choice.
        show_scans: Also show the DICOM scans that may have text burned in.
        **model_keys: The keywords of `Model`, such as `pixels=(0, 1)`.

    Returns:
        The components, each of which can become a concept.
    """
    argument = ModelArgument(discover, model, model_keys)
    settings = checked(DiscoverSettings, {"components": components})
    seed = checked(Seed, seed, "seed")
    minimum = checked(Minimums, {"min_reliance": min_reliance}).min_reliance
    if not isinstance(concepts or {}, Mapping):
        raise StudyError('Give concepts by name, as in {"striped": images}.')
    classes = by_class(classes, "classes", argument)
    if negatives is None and len(classes) == 1:
        raise StudyError(f'discover: {NOTHING_TO_COMPARE} negatives="photos/random".')
    given_images = argument.given_images(seed, describer)
    selection = given_images.select(
        given_images.classes(classes, "classes"),
        given_images.concepts(concepts or {}),
        given_images.some_negatives(negatives),
        {"discover": settings},
    )
    model = argument.loaded(given_images)
    chosen = resolved(model, layers or middle_layer(resolved(model, None, {})), classes)
    check_images(selection, chosen, model, given_images.selected)
    analysis = TcavAnalysis(
        chosen, selection, {name: [] for name in chosen.labels}, [], "probability", seed, CavSettings()
    )
    asked = classes_to_discover(analysis, dict.fromkeys(chosen.labels, minimum), chosen.layers, settings.components)
    memory = MemoryStore(model, given_images.selected, analysis)
    memory.keep(photo for photos in asked for photo in photos.negatives)
    rows: list[NamedRow] = []
    detectors = memory.detectors()
    namer = Namer(given_images.describer_choice(is_needed=False), None)
    for _, photos in zip(memory.checked_classes(analysis), asked, strict=True):
        for table, row in discovery_rows(photos, memory.stored, detectors, namer):
            named = with_origin(row, model.name, selection, "discover")
            rows.append((table, with_pictures(named, memory.stored, show_scans)))
    tables, notes = gathered(settings, rows)
    warnings = [*memory.doubts(), *notes]
    cards = component_cards(tables["discover"], tables["discover_examples"], folder="")
    cell = cell_of_cards("discover", cards, rows, memory.painter(show_scans), warnings)
    return Discovery(tables, warnings, given_images.selected, cell)
