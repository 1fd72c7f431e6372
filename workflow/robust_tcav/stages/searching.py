"""Looking for concepts in photos as they pass the network. Nothing of a photo is kept but its rows."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from robust_tcav.backends.loaded import LoadedModel
from robust_tcav.core.blocks import Values
from robust_tcav.core.messages import StudyError
from robust_tcav.core.shuffling import shuffled
from robust_tcav.inputs.arrays import with_usual_cells
from robust_tcav.inputs.framing import Framing
from robust_tcav.inputs.photo import Photo
from robust_tcav.scores.columns import Row
from robust_tcav.scores.detectors import Detectors, finds_concept, held_out_auc
from robust_tcav.scores.locations import peaks
from robust_tcav.scores.places import Places, grid_of
from robust_tcav.scores.thresholds import best_threshold
from robust_tcav.stages.describe_negatives import LayerPhotos
from robust_tcav.stages.fit_detectors import ConceptPhotos, DetectorsAt
from robust_tcav.store.extraction import prepared
from robust_tcav.store.packs import Store

MOST_NEGATIVES = 500  # that set a threshold
NO_SUBFOLDER = "no subfolder"


@dataclass(frozen=True)
class Finder:
    """One concept's detector at one layer."""

    detectors: Detectors
    shape: Sequence[int]
    grid: tuple[int, int] | None
    facts: Row  # its concept, layer, threshold and rates

    def maps(self, activations: Values) -> Values:
        """Each photo's presence at every place, on the grid if there is one."""
        presence = self.detectors.presence(self._places(activations), np.zeros(len(activations), np.intp))
        return presence.reshape(-1, *self.grid) if self.grid else presence

    def likeness_of_change(self, before: Values, after: Values) -> Values:
        """For each photo, the cosine between the concept's pattern and what an edit took from the highest place."""
        highest = self.maps(before).reshape(len(before), -1).argmax(axis=1)
        taken = (self._places(before) - self._places(after))[np.arange(len(before)), highest]
        pattern = self.detectors.patterns[0]
        lengths = np.linalg.norm(taken, axis=1) * np.linalg.norm(pattern)
        cosines: Values = taken @ pattern / np.where(lengths > 0, lengths, 1)
        return cosines

    def _places(self, activations: Values) -> Values:
        patches = self.grid and math.prod(self.grid)
        return Places(activations.reshape(len(activations), -1), self.shape, patches).of(slice(None))

    def read(self, activations: Values) -> tuple[Values, NDArray[Any]]:
        """Each photo's highest presence, and its x and y. A layer without a grid has no such place."""
        presence = self.maps(activations)
        if not self.grid:
            return presence.max(axis=1), np.full((len(presence), 2), np.nan)
        highest, *place = peaks(presence)
        return highest, np.stack(place, axis=1)


class SoughtConcept(BaseModel):
    name: str
    photos: ConceptPhotos
    negatives: LayerPhotos
    layers: list[str]

    def finders(self, store: Store, detectors_at: DetectorsAt, framing: Framing) -> list[Finder]:
        finders = [self._finder(store, layer, detectors_at(layer), framing) for layer in self.layers]
        best = max(finders, key=lambda each: (round(each.facts["detector_auc"], 2), each.facts["separation"]))
        for each in finders:
            each.facts["decides"] = each is best
        return finders

    def margins(self, store: Store, detectors_at: DetectorsAt, framing: Framing, photos: list[str]) -> Values:
        """How far each of these stored photos is above the threshold, at the layer that decides."""
        [best] = [each for each in self.finders(store, detectors_at, framing) if each.facts["decides"]]
        highest = best.detectors.peaks(_patches(store, best.facts["layer"], photos, best.shape, best.grid))
        margins: Values = highest[0] - best.facts["threshold"]
        return margins

    def _finder(self, store: Store, layer: str, detectors: Detectors, framing: Framing) -> Finder:
        """A concept photo is read only by the fits that left it out."""
        own, counts = self.photos, self.photos.counts()
        grid = grid_of(shape := own.shapes[layer], framing.height, framing.width)
        others = sorted({*shuffled(self.negatives.photos, own.seed, "search")[:MOST_NEGATIVES], *own.twins})
        shown, usual = (detectors.peaks(_patches(store, layer, photos, shape, grid)) for photos in (own.photos, others))
        held_out = np.ma.masked_array(shown, counts > 0).mean(axis=0).compressed()
        facts = best_threshold(held_out.clip(0), usual[0].clip(0).astype(np.float64))
        facts["detector_auc"] = held_out_auc(shown, usual, counts)
        facts["detected"] = finds_concept(facts["detector_auc"], int(own.design.units(own.photos).max()) + 1)
        return Finder(detectors, shape, grid, facts | {"concept": self.name, "layer": layer})


def _patches(store: Store, layer: str, photos: list[str], shape: Sequence[int], grid: tuple[int, int] | None) -> Places:
    return Places(store.activations(layer).rows(photos), shape, grid and math.prod(grid))


def subfolder_of(name: str) -> str:
    first, is_nested, _ = name.partition("/")
    return first if is_nested else NO_SUBFOLDER


def search_rows(
    model: LoadedModel, finders: Sequence[Finder], photos: Sequence[tuple[Photo, str]], unread: list[Photo]
) -> Iterator[Row]:
    """Each photo comes with its subset. One that cannot be read joins `unread`, and the search goes on."""
    framing, size, sizes = model.framing, model.batch_size(), dict[int, tuple[int, int]]()

    def pixels(number: int) -> NDArray[Any]:
        photo = photos[number][0]
        with suppress(*[] if isinstance(photo.content, np.ndarray) else (StudyError, OSError)):
            decoded, sizes[number] = photo.pixels(framing), photo.size
            return decoded
        return with_usual_cells(np.zeros(framing.shape, np.uint8), framing)

    layers = list(dict.fromkeys(each.facts["layer"] for each in finders))
    batches = [list(range(len(photos))[start : start + size]) for start in range(0, len(photos), size)]
    for batch, inputs in prepared(model, batches, pixels):
        activations = model.run(inputs, layers, np.empty((len(batch), 0), np.int32), "logit").activations
        readings = [each.read(activations[each.facts["layer"]]) for each in finders]
        for place, number in enumerate(batch):
            photo, subset = photos[number]
            if number not in sizes:
                unread.append(photo)
                continue
            for finder, (presence, points) in zip(finders, readings, strict=True):
                x, y = framing.in_photo(points[place], sizes[number]) if presence[place] else (np.nan, np.nan)
                yield (
                    {key: finder.facts[key] for key in ("concept", "layer")}
                    | {"file": str(photo.name), "sha256": photo.digest, "subset": subset, "x": x, "y": y}
                    | {"presence": presence[place], "shows": presence[place] > finder.facts["threshold"]}
                )
