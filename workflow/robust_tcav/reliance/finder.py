"""Whether an image shows a concept, and where, by its detector and a threshold."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from robust_tcav.core.blocks import Values
from robust_tcav.core.shuffling import shuffled
from robust_tcav.reliance.concept_detectors import ConceptImages, DetectorsAt
from robust_tcav.reliance.detectors import Detectors, finds_concept, held_out_auc
from robust_tcav.reliance.locations import peaks
from robust_tcav.reliance.negatives import LayerImages
from robust_tcav.reliance.places import Places
from robust_tcav.reliance.presence import Threshold, best_threshold
from robust_tcav.store.packs import Store

MOST_NEGATIVES = 500  # that set a threshold


class FinderFacts(Threshold):
    concept: str
    layer: str
    detector_auc: float
    detected: bool
    decides: bool  # it is the concept's best


@dataclass(frozen=True)
class Finder:
    """One concept's detector at one layer."""

    detectors: Detectors
    shape: Sequence[int]
    grid: tuple[int, int] | None
    extent: int  # the places that must show it
    facts: FinderFacts

    def maps(self, activations: Values) -> Values:
        """Each image's presence at every place, on the grid if there is one."""
        presence = self.detectors.presence(self._places(activations), np.zeros(len(activations), np.intp))
        return presence.reshape(-1, *self.grid) if self.grid else presence

    def likeness_of_change(self, before: Values, after: Values) -> Values:
        """For each image, the cosine between the concept's pattern and what an edit took from the highest place."""
        highest = self.maps(before).reshape(len(before), -1).argmax(axis=1)
        taken = (self._places(before) - self._places(after))[np.arange(len(before)), highest]
        pattern = self.detectors.patterns[0]
        lengths = np.linalg.norm(taken, axis=1) * np.linalg.norm(pattern)
        cosines: Values = taken @ pattern / np.where(lengths > 0, lengths, 1)
        return cosines

    def _places(self, activations: Values) -> Values:
        return self._patches(activations).of(slice(None))

    def _patches(self, activations: Values) -> Places:
        return Places(activations.reshape(len(activations), -1), self.shape, self.grid and math.prod(self.grid))

    def read(self, activations: Values) -> tuple[Values, NDArray[Any]]:
        """Each image's presence at its highest places, and the x and y of its peak. A flat layer has no such place."""
        strengths = self.detectors.strengths(self._patches(activations), self.extent)[0].clip(0)
        if not self.grid:
            return strengths, np.full((len(strengths), 2), np.nan)
        return strengths, np.stack(peaks(self.maps(activations))[1:], axis=1)


class SoughtConcept(BaseModel):
    name: str
    photos: ConceptImages
    negatives: LayerImages
    layers: list[str]

    def finders(self, store: Store, detectors_at: DetectorsAt) -> list[Finder]:
        finders = [self._finder(store, layer, detectors_at(layer)) for layer in self.layers]
        best = max(finders, key=lambda finder: (round(finder.facts["detector_auc"], 2), finder.facts["separation"]))
        for finder in finders:
            finder.facts["decides"] = finder is best
        return finders

    def margins(self, store: Store, detectors_at: DetectorsAt, photos: list[str]) -> Values:
        """How far each of these stored images is above the threshold, at the layer that decides."""
        [best] = [finder for finder in self.finders(store, detectors_at) if finder.facts["decides"]]
        highest = best.detectors.strengths(
            _patches(store, best.facts["layer"], photos, best.shape, best.grid), best.extent
        )
        margins: Values = highest[0] - best.facts["threshold"]
        return margins

    def _finder(self, store: Store, layer: str, detectors: Detectors) -> Finder:
        """A concept image is read only by the fits that left it out."""
        concept = self.photos
        shape = concept.shapes[layer]
        grid = concept.grid(layer)
        extent = concept.extent(layer)
        negatives = shuffled(self.negatives.lacking(detectors, store, layer).photos, concept.seed, "search")
        twins = [] if self.negatives.classes else concept.twins  # the classes' own images may show the real cue
        others = sorted({*negatives[:MOST_NEGATIVES], *twins})
        is_shown = concept.showing(detectors, store, layer)
        counts = concept.counts()[:, is_shown]
        shown = detectors.strengths(_patches(store, layer, concept.photos, shape, grid), extent)[:, is_shown]
        usual = detectors.strengths(_patches(store, layer, others, shape, grid), extent)
        held_out = np.ma.masked_array(shown, counts > 0).mean(axis=0).compressed()
        auc = held_out_auc(shown, usual, counts)
        facts: FinderFacts = {
            **best_threshold(held_out.clip(0), usual[0].clip(0).astype(np.float64)),
            "concept": self.name,
            "layer": layer,
            "detector_auc": auc,
            "detected": finds_concept(auc, int(concept.design.units(concept.photos).max()) + 1),
            "decides": False,
        }
        return Finder(detectors, shape, grid, extent, facts)


def _patches(store: Store, layer: str, photos: list[str], shape: Sequence[int], grid: tuple[int, int] | None) -> Places:
    return Places(store.activations(layer).rows(photos), shape, grid and math.prod(grid))
