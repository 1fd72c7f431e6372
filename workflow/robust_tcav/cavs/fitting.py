"""Unit CAVs of one concept against one negative set, over seeds and methods."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robust_tcav.cavs.method import Method
from robust_tcav.cavs.span import TrainingSet
from robust_tcav.cavs.split import split
from robust_tcav.core import blocks
from robust_tcav.core.blocks import Floats, Matrix

# A CAV this short, relative to the photos that it combines, is rounding error.
NO_DIRECTION = 1e-7


@dataclass(frozen=True)
class Cavs:
    """One method's CAVs, a row per seed. A row is NaN where the method found no direction."""

    coefficients: Floats  # on the concept's photos, then the negatives; 0 on held-out ones
    bias: Floats
    accuracy: Floats  # balanced, on the held-out photos; NaN without any
    vectors: Matrix | None = None  # where the method leaves the span


class Pair(NamedTuple):
    """The two sides of a CAV: a concept, or for a control a negative set, against a negative set."""

    negative_size: int
    negative_set: int
    concept: list[str]
    negatives: list[str]


@dataclass(frozen=True)
class Contrast:
    """All CAVs of one set of photos against one negative set, at one layer."""

    layer: str
    negative_size: int
    negative_set: int
    concept: list[str]
    negatives: list[str]
    cavs: dict[str, Cavs]  # by method


def fit_cavs(
    activations: Matrix,
    concept: Sequence[str],
    negatives: Sequence[str],
    methods: Mapping[str, Method],
    seeds: int,
    test_fraction: float,
    gram: Floats | None = None,
    groups: Mapping[str, str] | None = None,
) -> dict[str, Cavs]:
    """`activations` has a row for each photo of `concept`, then for each of `negatives`."""
    gram = blocks.gram(activations) if gram is None else gram
    is_concept = np.arange(len(gram)) < len(concept)
    splits = [split(concept, negatives, test_fraction, seed, groups) for seed in range(seeds)]
    trainings = [TrainingSet(activations, rows, is_concept[rows], gram[np.ix_(rows, rows)]) for rows, _ in splits]
    fitted = {}
    for name, method in methods.items():
        coefficients, bias, vectors = unit_boundaries(method, trainings, range(seeds))
        projections = coefficients @ gram if vectors is None else blocks.products(vectors, activations)
        margins = projections + bias[:, None]
        accuracy = [balanced_accuracy(margins[seed, held], is_concept[held]) for seed, (_, held) in enumerate(splits)]
        fitted[name] = Cavs(coefficients, bias, np.array(accuracy), vectors)
    return fitted


def unit_boundaries(
    method: Method, trainings: Sequence[TrainingSet], seeds: Sequence[int]
) -> tuple[Floats, Floats, Matrix | None]:
    """The coefficients, bias and vectors of `Cavs`, a row for each training set and its seed."""
    photos, width = trainings[0].activations.shape
    coefficients, bias = np.full((len(trainings), photos), np.nan), np.full(len(trainings), np.nan)
    vectors = None
    for row, (training, seed) in enumerate(zip(trainings, seeds, strict=True)):
        if not training.gram.any():
            continue
        boundary = method.fit(training, seed)
        if boundary.vector is None:
            length = np.sqrt(max(float(boundary.coefficients @ training.gram @ boundary.coefficients), 0))
        else:
            length = np.linalg.norm(boundary.vector)
        if length <= NO_DIRECTION * abs(boundary.coefficients) @ np.sqrt(training.gram.diagonal()):
            continue
        coefficients[row] = 0
        coefficients[row, training.rows] = boundary.coefficients / length
        bias[row] = boundary.bias / length
        if boundary.vector is not None:
            vectors = np.full((len(trainings), width), np.nan, np.float32) if vectors is None else vectors
            vectors[row] = boundary.vector / length
    return coefficients, bias, vectors


def balanced_accuracy(margins: Floats, is_concept: np.typing.NDArray[np.bool_]) -> float:
    if is_concept.all() or not is_concept.any() or np.isnan(margins).any():
        return np.nan
    return float(np.mean(margins[is_concept] > 0) + np.mean(margins[~is_concept] <= 0)) / 2


CavsAt = Mapping[str, Callable[[str], Iterable[Contrast]]]  # by concept or controls, and then by layer
