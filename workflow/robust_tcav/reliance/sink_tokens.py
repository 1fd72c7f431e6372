"""Sink tokens: patches of background that a trained transformer reuses as working space.

They are many times longer than the others, and say nothing of their place. Left in, they make the largest component.
"""

import numpy as np
from numpy.typing import NDArray

from robust_tcav.core.blocks import Values
from robust_tcav.reliance.places import Places

LONG = 3  # times the image's median length; in ViT-B's middle, tokens are below 2 or above 6


def is_sink(tokens: Values) -> NDArray[np.bool_]:
    """Images × tokens × 1."""
    lengths = np.linalg.norm(tokens, axis=2, keepdims=True)
    longer: NDArray[np.bool_] = lengths > LONG * np.median(lengths, axis=1, keepdims=True)
    return longer


def has_sinks(negatives: Places) -> bool:
    """Most images have them. Long tokens that only a class has are a cue."""
    return bool(np.concatenate([is_sink(block).any(axis=(1, 2)) for _, block in negatives.blocks()]).mean() > 0.5)


class WithoutSinks(Places):
    """Each sink reads as the mean of its image's other tokens."""

    def of(self, photos: slice) -> Values:
        sinks = is_sink(tokens := super().of(photos))
        return np.where(sinks, tokens.mean(axis=1, keepdims=True, where=~sinks), tokens)
