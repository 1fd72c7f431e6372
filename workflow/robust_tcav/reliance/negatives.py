"""A set of stored images, and what is usual among the negatives. Every detector starts from that."""

from itertools import compress
from typing import Self

import numpy as np
from pydantic import BaseModel

from robust_tcav.core.blocks import Values
from robust_tcav.images.design import Design
from robust_tcav.images.word_sources import GIVEN
from robust_tcav.reliance.background import Background, describe_background
from robust_tcav.reliance.detectors import Detectors
from robust_tcav.reliance.places import Places
from robust_tcav.reliance.resampling import refit_counts
from robust_tcav.store.packs import Store


class LayerImages(BaseModel):
    """A set of images whose activations are in the store."""

    shapes: dict[str, list[int]]  # by layer
    photos: list[str]
    design: Design
    seed: int
    classes: list[str] = []  # of each image, where they are the study's own images and so may show any concept

    def places(self, store: Store, layer: str, photos: list[str] | None = None) -> Places:
        return Places(store.activations(layer).rows(photos or self.photos), self.shapes[layer])

    def of_classes_reading(self, strengths: Values, is_low: bool) -> Self:
        """Those of the half of the classes that read lowest or highest. `strengths` are measures × images.

        Single images are not picked, since the lower half of any set lies below the rest.
        """
        scaled = (strengths / (strengths.std(axis=1, keepdims=True) + 1e-30)).sum(axis=0)
        means = {name: scaled[np.equal(self.classes, name)].mean() for name in sorted(set(self.classes))}
        return self._of_classes(sorted(means, key=means.__getitem__, reverse=not is_low)[: (len(means) + 1) // 2])

    def _of_classes(self, taken: list[str]) -> Self:
        return self.only(list(compress(self.photos, np.isin(self.classes, taken))))

    def only(self, photos: list[str]) -> Self:
        return self.model_copy(update={"photos": photos, "classes": []})

    def lacking(self, detectors: Detectors, store: Store, layer: str) -> Self:
        """Those that stand for images without the concept. Negatives that a study gives all do."""
        if not self.classes:
            return self
        if GIVEN in self.classes:
            return self._of_classes([GIVEN])
        return self.of_classes_reading(detectors.peaks_and_means(self.places(store, layer))[:, 0], is_low=True)


def negative_counts(negatives: LayerImages) -> Values:
    """How often each fit takes each of them."""
    return refit_counts(negatives.photos, negatives.design, np.random.default_rng([negatives.seed, 0]))


def background_of(store: Store, negatives: LayerImages, layer: str) -> Background:
    return describe_background(negatives.places(store, layer), negative_counts(negatives))
