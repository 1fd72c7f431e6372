"""One CAV that stands for many runs."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from robust_tcav.cavs.fitting import NO_DIRECTION, Contrast
from robust_tcav.core.blocks import Floats, Matrix, weighted_sum


@dataclass(frozen=True)
class MeanCav:
    """The classifier `vector·x + bias > 0`, with a unit vector."""

    vector: Floats
    bias: float
    concept_mean: Floats
    negative_mean: Floats


def mean_cav(contrasts: Iterable[Contrast], method: str, activations: Callable[[list[str]], Matrix]) -> MeanCav | None:
    """None where no run has a direction."""
    # By image: its coefficient, and whether it is of the concept and of the negatives.
    weights: dict[str, Floats] = defaultdict(lambda: np.zeros(3))
    bias = 0.0
    runs = 0
    vectors = []
    for contrast in contrasts:
        cavs = contrast.cavs[method]
        bias = bias + np.nansum(cavs.bias)
        runs = runs + np.isfinite(cavs.bias).sum()
        vectors += [] if cavs.vectors is None else [np.nansum(cavs.vectors[:, :], axis=0, dtype=np.float64)]
        totals = np.nansum(cavs.coefficients, axis=0)
        for row, photo in enumerate(contrast.concept + contrast.negatives):
            weights[photo][0] += totals[row]
            weights[photo][1 if row < len(contrast.concept) else 2] = 1
    if not runs:
        return None
    matrix = np.array(list(weights.values())).T
    matrix[1:] /= matrix[1:].sum(axis=1, keepdims=True)
    vector, *means = weighted_sum(matrix, activations(list(weights)))
    vector = np.sum(vectors, axis=0) if vectors else vector
    if (length := np.linalg.norm(vector)) <= NO_DIRECTION * runs:
        return None
    return MeanCav(vector / length, float(bias / length), means[0], means[1])
