"""One CAV that stands for all of a concept's runs: their mean, at the largest negative size."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from robust_tcav import blocks
from robust_tcav.blocks import Floats
from robust_tcav.cavs.fitting import NO_DIRECTION
from robust_tcav.experiments.experiment import Row
from robust_tcav.experiments.setup import Setup

if TYPE_CHECKING:
    from robust_tcav.cavs.saved import Contrast


@dataclass(frozen=True)
class Consensus:
    """The classifier `vector·x + bias > 0`, with a unit vector."""

    setup: Setup
    concept: str
    layer: str
    method: str
    classes: list[str]  # those that it is tested for
    vector: Floats
    bias: float
    concept_mean: Floats
    negative_mean: Floats
    is_control: bool = False

    @property
    def gap(self) -> float:
        """How far the concept's mean lies along it from the negatives'."""
        return float((self.concept_mean - self.negative_mean) @ self.vector)

    @property
    def keys(self) -> Row:
        return {"concept": self.concept, "layer": self.layer, "method": self.method, "is_control": self.is_control}


def consensus(setup: Setup, layer: str, concept: str, method: str) -> Consensus | None:
    """None where no run has a direction."""
    classes = [name for name, tested in setup.classes.items() if concept in tested.concepts]
    return _mean_of(setup.saved_cavs(layer, concept, max(setup.negatives)), setup, concept, method, classes)


def random_cavs(setup: Setup, layer: str, method: str, count: int) -> Iterator[Consensus]:
    """Each from the runs of one negative set against the next. Over the whole ring they would cancel."""
    for number, contrast in enumerate(islice(setup.saved_cavs(layer, None, max(setup.negatives)), count), 1):
        if cav := _mean_of([contrast], setup, f"{setup.control} {number}", method, list(setup.classes)):
            yield replace(cav, is_control=True)


def _mean_of(
    contrasts: Iterable["Contrast"], setup: Setup, name: str, method: str, classes: list[str]
) -> Consensus | None:
    # By photo: its coefficient, and whether it is of the concept and of the negatives.
    weights: dict[str, Floats] = defaultdict(lambda: np.zeros(3))
    layer, bias, runs, vectors = "", 0.0, 0, []
    for contrast in contrasts:
        layer, cavs = contrast.layer, contrast.cavs[method]
        bias, runs = bias + np.nansum(cavs.bias), runs + np.isfinite(cavs.bias).sum()
        vectors += [] if cavs.vectors is None else [np.nansum(cavs.vectors[:, :], axis=0, dtype=np.float64)]
        totals = np.nansum(cavs.coefficients, axis=0)
        for row, photo in enumerate(contrast.concept + contrast.negatives):
            weights[photo][0] += totals[row]
            weights[photo][1 if row < len(contrast.concept) else 2] = 1
    if not runs:
        return None
    matrix = np.array(list(weights.values())).T
    matrix[1:] /= matrix[1:].sum(axis=1, keepdims=True)
    vector, *means = blocks.weighted_sum(matrix, setup.activations(layer, list(weights)))
    vector = np.sum(vectors, axis=0) if vectors else vector
    if (length := np.linalg.norm(vector)) <= NO_DIRECTION * runs:
        return None
    return Consensus(setup, name, layer, method, classes, vector / length, float(bias / length), means[0], means[1])
