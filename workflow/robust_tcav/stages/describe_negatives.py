"""Find what is usual among the negatives at every layer, which all their concepts' detectors start from."""

from pathlib import Path

import numpy as np
from pydantic import BaseModel

from robust_tcav.core.blocks import Values
from robust_tcav.scores.background import Background, describe_background
from robust_tcav.scores.design import Design
from robust_tcav.scores.places import Places
from robust_tcav.scores.resampling import refit_counts
from robust_tcav.store.detector_files import save_by_layer
from robust_tcav.store.packs import Store


class LayerPhotos(BaseModel):
    """A set of photos whose activations are in the store."""

    shapes: dict[str, list[int]]  # by layer
    photos: list[str]
    design: Design
    seed: int

    def places(self, store: Store, layer: str, photos: list[str] | None = None) -> Places:
        return Places(store.activations(layer).rows(photos or self.photos), self.shapes[layer])


def negative_counts(negatives: LayerPhotos) -> Values:
    """How often each fit takes each of them."""
    return refit_counts(negatives.photos, negatives.design, np.random.default_rng([negatives.seed, 0]))


def background_of(store: Store, negatives: LayerPhotos, layer: str) -> Background:
    return describe_background(negatives.places(store, layer), negative_counts(negatives))


def run(output: Path, store: Path, negatives: LayerPhotos) -> None:
    save_by_layer(output, ((layer, background_of(Store(store), negatives, layer)) for layer in negatives.shapes))
