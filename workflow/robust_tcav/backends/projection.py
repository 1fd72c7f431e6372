"""The layer that a repair puts into a model."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from robust_tcav.core.blocks import Values


@dataclass(frozen=True)
class Projection:
    """`a − ((a − centre) · weightsᵀ) · patterns`. Each row of `weights` reads 1 on its pattern, and 0 on the others.

    Of all projections that remove these patterns, it moves the negatives least, as LEACE's does.
    """

    centre: Values
    patterns: Values  # rank × channels, from the strongest down
    weights: Values

    @property
    def rank(self) -> int:
        return len(self.patterns)

    def first(self, rank: int) -> Self:
        return type(self)(self.centre, self.patterns[:rank], self.weights[:rank])

    def applied(self, activations: Values) -> Values:
        """To an array whose values run through the channels fastest."""
        places = activations.reshape(-1, len(self.centre))
        change = (places - self.centre) @ self.weights.T @ self.patterns
        return np.asarray(places - change, np.float32).reshape(activations.shape)
