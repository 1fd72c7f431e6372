"""Training images in the coordinates of their own span.

A linear classifier with an L2 penalty sees its images only through their dot products, and its weights are a
combination of those images. So n images of any width can stand in n columns, and the fit is the same.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from robust_tcav.core.blocks import Floats, Matrix


@dataclass(frozen=True)
class Boundary:
    """The classifier `w·x + bias > 0`, at any scale.

    `w` is `coefficients @ training photos`, unless it lies outside their span and is given as `vector`. Then the
    coefficients only say how much each image weighs, for the bootstrap.
    """

    coefficients: Floats
    bias: float
    vector: Floats | None = None


@dataclass(frozen=True)
class TrainingSet:
    activations: Matrix  # the held-out images' too
    rows: NDArray[np.intp]  # the training images among them
    is_concept: NDArray[np.bool_]
    gram: Floats

    @cached_property
    def _axes(self) -> tuple[Floats, Floats]:
        variances, axes = np.linalg.eigh(self.gram)
        # Smaller ones are rounding: the layer is narrower than the set, or images repeat.
        kept = variances > variances[-1] * len(variances) * np.finfo(np.float64).eps
        return axes[:, kept], np.sqrt(variances[kept])

    @cached_property
    def coordinates(self) -> Floats:
        """A row per image, with the same dot products as the activations."""
        axes, lengths = self._axes
        return np.ascontiguousarray(axes * lengths)

    def boundary(self, weights: Floats, bias: float) -> Boundary:
        """The boundary that has these weights on `coordinates`."""
        axes, lengths = self._axes
        return Boundary(axes @ (weights / lengths), float(bias))

    def mean_difference(self) -> Floats:
        return mean_difference(self.is_concept)


def mean_difference(is_concept: NDArray[np.bool_]) -> Floats:
    """The coefficients of the concept's mean less the negatives' mean."""
    concept_count = int(is_concept.sum())
    return np.where(is_concept, 1 / concept_count, -1 / (len(is_concept) - concept_count))
