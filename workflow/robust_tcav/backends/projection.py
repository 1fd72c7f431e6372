"""The directions of a layer that a repair takes a concept out of."""

from dataclasses import dataclass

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

    def applied(self, activations: Values) -> Values:
        """To an array whose values run through the channels fastest."""
        places = activations.reshape(-1, len(self.centre))
        change = (places - self.centre) @ self.weights.T @ self.patterns
        return np.asarray(places - change, np.float32).reshape(activations.shape)

    def swapped(self, activations: Values, donors: Values) -> Values:
        """Each place keeps all else, and takes its part in these directions from the donor's same place."""
        difference = (donors - activations).reshape(-1, len(self.centre))
        change = (difference @ self.weights.T @ self.patterns).reshape(activations.shape)
        return np.asarray(activations + change, np.float32)
