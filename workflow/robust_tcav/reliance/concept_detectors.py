"""One concept's detectors at a layer: one fitted to all its images, and more to resamples of them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from robust_tcav.core.blocks import Floats, Values
from robust_tcav.core.shuffling import shuffled
from robust_tcav.images.design import FEWEST_SCORED, Design
from robust_tcav.images.framing import Framing
from robust_tcav.images.masks import coverage, from_text
from robust_tcav.images.regions import LARGEST_COVERED, Region, usual_area
from robust_tcav.images.word_regions import WordRegions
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
from robust_tcav.reliance.word_detectors import fit_to_crops
from robust_tcav.store.packs import Store

COMPARED_NEGATIVES = 100  # that held-out images are ranked against
PART_OF_REGION = 0.25  # of the usual one: an image that has so much of it shows the concept
COMMON = 0.4  # of a word's rate in all the images, which is a quarter of its rate in those of the other half
MOST_PLACES = 2**20  # in a profile of readings


@dataclass(frozen=True)
class FittedDetectors(Detectors):
    means: Values  # each concept image's mean place
    auc: float
    concept_profiles: Values  # fits × ranks
    negative_profiles: Values
    is_in_negatives: bool  # of words: they are common in the images that stand for their absence


DetectorsAt = Callable[[str], FittedDetectors]  # by layer


class ConceptImages(LayerImages):
    twins: list[str]  # of each image, where the concept has pairs
    regions: list[Region] = Field(default_factory=list)  # of each image, where it has regions
    sizes: list[tuple[int, int]] = Field(default_factory=list)  # of those images
    framing: Framing
    are_words: bool = False  # the regions are then crops, which do not outline the concept
    shown_in: dict[str, int] = Field(default_factory=dict)  # by image: how many of its crops show the words
    word_layer: str | None = None  # the one that words are tested at; none if the images do not show them

    def counts(self) -> Values:
        """How often each fit takes each image."""
        return refit_counts(self.photos, self.design, np.random.default_rng([self.seed, 1]))

    def grid(self, layer: str) -> tuple[int, int] | None:
        return grid_of(self.shapes[layer], self.framing.height, self.framing.width)

    def extent(self, layer: str) -> int:
        """How many places must show it. A background has some of its pattern at one place of any image."""
        if not (self.regions and (grid := self.grid(layer))):
            return 1
        return max(1, round(PART_OF_REGION * usual_area(self.regions) * math.prod(grid)))

    def showing(self, detectors: Detectors, store: Store, layer: str) -> NDArray[np.bool_]:
        """Of each image. A box lies in every class's images, and only some classes may have a cue in it."""
        if not self.classes:
            return np.ones(len(self.photos), bool)
        strengths = detectors.peaks_and_means(self.places(store, layer))[:, 0]
        return np.isin(self.photos, self.of_classes_reading(strengths, is_low=False).photos)

    def detectors(self, store: Store, layer: str, negatives: LayerImages, background: Background) -> FittedDetectors:
        """The first is fitted to all the images, and the others to resamples of them."""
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
            is_in_negatives=self.are_words and self._rate_in(lacking) > COMMON * self._rate_in(negatives),
        )

    def _rate_in(self, others: LayerImages) -> float:
        """The crops that show the words, for each of these images."""
        return float(np.mean([self.shown_in.get(photo, 0) for photo in others.photos]))

    def patches(self, store: Store, layer: str) -> tuple[Places, Values]:
        """The places on the layer's grid, and as images × places, how far each lies in its image's region."""
        grid = self.grid(layer)
        assert grid
        patches = Places(store.activations(layer).rows(self.photos), self.shapes[layer], math.prod(grid))
        regions = zip(self.regions, self.sizes, strict=True)
        inside = [coverage(from_text(region.mask), self.framing, size, grid).ravel() for region, size in regions]
        return patches, np.stack(inside)

    def fitted_to_crops(
        self, store: Store, layer: str, counts: Values, usual: Places, background: Background
    ) -> tuple[Detectors, Floats]:
        """With each fit's agreement."""
        patches, inside = self.patches(store, layer)
        inside *= self._counted(patches, usual, layer)
        return fit_to_crops(patches, inside, self.design.units(self.photos), counts, usual, background)

    def _counted(self, patches: Places, usual: Places, layer: str) -> NDArray[np.bool_] | bool:
        if len(self.shapes[layer]) == 2 and has_sinks(usual):
            return np.concatenate([~is_sink(block)[..., 0] for _, block in patches.blocks()])
        return True

    def _fitted(
        self, store: Store, layer: str, counts: Values, negatives: LayerImages, background: Background
    ) -> Detectors:
        usual = negatives.places(store, layer)
        if self.are_words:
            if layer == self.word_layer and self.grid(layer):
                return self.fitted_to_crops(store, layer, counts, usual, background)[0]
            nothing = np.zeros_like(background.centres)
            return Detectors(background.centres, nothing, nothing, background.is_rectified)
        if self.regions and self.grid(layer):
            patches, inside = self.patches(store, layer)
            is_counted = self._counted(patches, usual, layer)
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


def word_images(
    words: WordRegions,
    sizes: Mapping[str, tuple[int, int]],
    layer: str,
    framing: Framing,
    shapes: dict[str, list[int]],
    design: Design,
    seed: int,
) -> ConceptImages:
    """The whole images that have its crops. They are tested at one `layer`, since a later one sees the whole image."""
    regions = words.regions()
    return ConceptImages(
        shapes=shapes,
        photos=[region.photo for region in regions],
        design=design,
        seed=seed,
        twins=[],
        regions=regions,
        sizes=[sizes[region.photo] for region in regions],
        framing=framing,
        are_words=True,
        shown_in=words.shown_in,
        word_layer=layer if words.is_shown else None,
    )


def _profiles(detectors: Detectors, store: Store, layer: str, of: LayerImages, counts: Values) -> Values:
    """Each fit's, on the images as that fit takes them. They are sorted by digest, so the first are a random few."""
    most = max(FEWEST_SCORED, MOST_PLACES // of.places(store, layer).per_photo)
    readings = detectors.at_each_place(of.places(store, layer, of.photos[:most]))
    taken = np.where(counts[:, :most].any(axis=1, keepdims=True), counts[:, :most], 1).astype(np.intp)
    return np.stack(
        [reading_profile(of_fit.repeat(times, axis=0)) for of_fit, times in zip(readings, taken, strict=True)]
    )
