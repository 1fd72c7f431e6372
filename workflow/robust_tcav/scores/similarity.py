"""Do two concepts point the same way?"""

from dataclasses import dataclass

import numpy as np

from robust_tcav.blocks import Floats


@dataclass(frozen=True)
class Direction:
    """A concept's mean less the mean of its pooled negatives."""

    vector: Floats
    negatives: frozenset[str]
    negative_variance: float  # summed over the layer


def similarity(first: Direction, second: Direction) -> float:
    """The cosine between two directions, less the part that comes from sharing negatives.

    Two meaningless concepts against one negative set of their own size would otherwise have a cosine of 0.5.
    """
    lengths = np.linalg.norm(first.vector) * np.linalg.norm(second.vector)
    if lengths == 0:
        return np.nan
    overlap = len(first.negatives & second.negatives) / (len(first.negatives) * len(second.negatives))
    shared_noise = overlap * (first.negative_variance + second.negative_variance) / 2
    return float(np.clip((first.vector @ second.vector - shared_noise) / lengths, -1, 1))
