"""A set of stored images, and what is usual among the negatives. Every detector starts from that."""

import numpy as np
from pydantic import BaseModel

from robust_tcav.core.blocks import Values
from robust_tcav.images.design import Design
from robust_tcav.reliance.background import Background, describe_background
from robust_tcav.reliance.places import Places
from robust_tcav.reliance.resampling import refit_counts
from robust_tcav.store.packs import Store


class LayerImages(BaseModel):
    """A set of photos whose activations are in the store."""

    shapes: dict[str, list[int]]  # by layer
    photos: list[str]
    design: Design
    seed: int

    def places(self, store: Store, layer: str, photos: list[str] | None = None) -> Places:
        return Places(store.activations(layer).rows(photos or self.photos), self.shapes[layer])


def negative_counts(negatives: LayerImages) -> Values:
    """How often each fit takes each of them."""
    return refit_counts(negatives.photos, negatives.design, np.random.default_rng([negatives.seed, 0]))


def background_of(store: Store, negatives: LayerImages, layer: str) -> Background:
    return describe_background(negatives.places(store, layer), negative_counts(negatives))
