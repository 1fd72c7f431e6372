"""One concept's detectors at a layer: one fitted to all its images, and more to resamples of them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from robust_tcav.core.blocks import Values
from robust_tcav.core.shuffling import shuffled
from robust_tcav.images.design import FEWEST_SCORED
from robust_tcav.images.framing import Framing
from robust_tcav.images.masks import coverage, from_text
from robust_tcav.images.regions import LARGEST_COVERED, Region, usual_area
from robust_tcav.reliance.background import Background
from robust_tcav.reliance.detectors import (
    Detectors,
    fit_detectors,
    fit_to_means,
    fit_to_pairs,
    fit_to_regions,
    held_out_auc,
)
from robust_tcav.reliance.negatives import LayerImages, negative_counts
from robust_tcav.reliance.places import Places, grid_of
from robust_tcav.reliance.readings import reading_profile
from robust_tcav.reliance.resampling import refit_counts
from robust_tcav.reliance.sink_tokens import has_sinks, is_sink
from robust_tcav.store.packs import Store

COMPARED_NEGATIVES = 100  # that held-out photos are ranked against
PART_OF_REGION = 0.25  # of the usual one: an image that has so much of it shows the concept
MOST_PLACES = 2**20  # in a profile of readings


@dataclass(frozen=True)
class FittedDetectors(Detectors):
    means: Values  # each concept photo's mean place
    auc: float
    concept_profiles: Values  # fits × ranks
    negative_profiles: Values


DetectorsAt = Callable[[str], FittedDetectors]  # by layer


class ConceptImages(LayerImages):
    twins: list[str]  # of each photo, where the concept has pairs
    regions: list[Region] = Field(default_factory=list)  # of each photo, where it has regions
    sizes: list[tuple[int, int]] = Field(default_factory=list)  # of those photos
    framing: Framing

    def counts(self) -> Values:
        """How often each fit takes each photo."""
        return refit_counts(self.photos, self.design, np.random.default_rng([self.seed, 1]))

    def grid(self, layer: str) -> tuple[int, int] | None:
        return grid_of(self.shapes[layer], self.framing.height, self.framing.width)

    def extent(self, layer: str) -> int:
        """How many places must show it. A background has some of its pattern at one place of any image."""
        if not (self.regions and (grid := self.grid(layer))):
            return 1
        return max(1, round(PART_OF_REGION * usual_area(self.regions) * math.prod(grid)))

    def showing(self, detectors: Detectors, store: Store, layer: str) -> NDArray[np.bool_]:
        """Of each photo. A box lies in every class's images, and only some classes may have a cue in it."""
        if not self.classes:
            return np.ones(len(self.photos), bool)
        strengths = detectors.peaks_and_means(self.places(store, layer))[:, 0]
        return np.isin(self.photos, self.of_classes_reading(strengths, is_low=False).photos)

    def detectors(self, store: Store, layer: str, negatives: LayerImages, background: Background) -> FittedDetectors:
        """The first is fitted to all the photos, and the others to resamples of them."""
        shown = self.places(store, layer)
        counts = self.counts()
        fitted = self._fitted(store, layer, counts, negatives, background)
        lacking = negatives.lacking(fitted, store, layer)
        others = shuffled(lacking.photos, self.seed, "")[:COMPARED_NEGATIVES]
        if self.twins and not (self.regions or negatives.classes):  # the classes' own images may show the real cue
            others = self.twins
        is_shown = self.showing(fitted, store, layer)
        readings = (
            fitted.peaks_and_means(shown)[..., is_shown],
            fitted.peaks_and_means(self.places(store, layer, others)),
        )
        return FittedDetectors(
            **vars(fitted),
            means=shown.means().astype(np.float32),
            auc=max(held_out_auc(*pair, counts[:, is_shown]) for pair in zip(*readings, strict=True)),
            concept_profiles=_profiles(fitted, store, layer, self, counts),
            negative_profiles=_profiles(fitted, store, layer, lacking, negative_counts(lacking)),
        )

    def _fitted(
        self, store: Store, layer: str, counts: Values, negatives: LayerImages, background: Background
    ) -> Detectors:
        usual = negatives.places(store, layer)
        if self.regions and (grid := self.grid(layer)):
            patches = Places(store.activations(layer).rows(self.photos), self.shapes[layer], math.prod(grid))
            inside = np.stack(
                [
                    coverage(from_text(region.mask), self.framing, size, grid).ravel()
                    for region, size in zip(self.regions, self.sizes, strict=True)
                ]
            )
            is_counted = np.ones_like(inside)
            if len(self.shapes[layer]) == 2 and has_sinks(usual):
                is_counted = np.concatenate([~is_sink(block)[..., 0] for _, block in patches.blocks()])
            return fit_to_regions(patches, inside * is_counted, (1 - inside) * is_counted, counts, usual, background)
        shown = self.places(store, layer)
        if self.regions and usual_area(self.regions) > LARGEST_COVERED:  # no place is the region's, and it has no pairs
            everywhere = np.ones((shown.photos, shown.per_photo), np.float32)
            return fit_to_regions(shown, everywhere, everywhere, counts, usual, background)
        if self.twins:
            return fit_to_pairs(shown, self.places(store, layer, self.twins), counts, usual, background)
        if not negatives.classes:
            return fit_detectors(shown, counts, usual, background)
        lacking = negatives.lacking(fit_to_means(shown, counts[:1], usual, background), store, layer)
        return fit_detectors(shown, counts, usual, background, lacking.places(store, layer))


def _profiles(detectors: Detectors, store: Store, layer: str, of: LayerImages, counts: Values) -> Values:
    """Each fit's, on the photos as that fit takes them. They are sorted by digest, so the first are a random few."""
    most = max(FEWEST_SCORED, MOST_PLACES // of.places(store, layer).per_photo)
    readings = detectors.at_each_place(of.places(store, layer, of.photos[:most]))
    taken = np.where(counts[:, :most].any(axis=1, keepdims=True), counts[:, :most], 1).astype(np.intp)
    return np.stack(
        [reading_profile(of_fit.repeat(times, axis=0)) for of_fit, times in zip(readings, taken, strict=True)]
    )
