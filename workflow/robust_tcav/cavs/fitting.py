"""Unit CAVs of one concept against one negative set, over seeds and methods."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from robust_tcav.cavs.method import Method
from robust_tcav.cavs.methods import METHODS
from robust_tcav.cavs.span import TrainingSet, mean_difference
from robust_tcav.cavs.split import split
from robust_tcav.core import blocks
from robust_tcav.core.blocks import Floats, Matrix

# A CAV this short, relative to the images that it combines, is rounding error.
NO_DIRECTION = 1e-7


@dataclass(frozen=True)
class Cavs:
    """One method's CAVs, a row per seed. A row is NaN where the method found no direction."""

    coefficients: Floats  # on the concept's images, then the negatives; 0 on held-out ones
    bias: Floats
    accuracy: Floats  # balanced, on the held-out images; NaN without any
    vectors: Matrix | None = None  # where the method leaves the span

    def margins(self, photos: Matrix, products: Floats) -> Floats:
        """CAVs × images: how far each is on the concept's side. `products` are the CAVs' own images' with these."""
        along = self.coefficients @ products if self.vectors is None else blocks.products(self.vectors, photos)
        return along + self.bias[:, None]


class Pair(NamedTuple):
    """The two sides of a CAV: a concept, or for a control a negative set, against a negative set."""

    negative_size: int
    negative_set: int
    concept: list[str]
    negatives: list[str]


@dataclass(frozen=True)
class Contrast:
    """All CAVs of one set of images against one negative set, at one layer."""

    layer: str
    negative_size: int
    negative_set: int
    concept: list[str]
    negatives: list[str]
    cavs: dict[str, Cavs]  # by method


def pairs_of(concept: list[str] | None, negatives: Mapping[int, list[list[str]]]) -> list[Pair]:
    """A concept against each negative set of each size. Without one, the controls: each set against the next."""
    return [
        Pair(size, index, *((concept, photos) if concept else (photos, sets[(index + 1) % len(sets)])))
        for size, sets in negatives.items()
        for index, photos in enumerate(sets if concept or len(sets) > 1 else [])
    ]


class Fitter(BaseModel):
    """A study's CAV settings, ready to fit."""

    methods: dict[str, dict[str, Any]]  # each with its settings
    seeds: int
    test_fraction: float

    def method(self, name: str) -> Method:
        return METHODS[name].model_validate(self.methods.get(name, {}))

    def fit_each(
        self, layer: str, pairs: Sequence[Pair], rows_of: Callable[[Sequence[str]], Matrix], groups: Mapping[str, str]
    ) -> Iterator[Contrast]:
        """`rows_of` gives some images' activations. Put the pairs that share a side next to each other."""
        sides = [(tuple(pair.concept), tuple(pair.negatives)) for pair in pairs]
        if list(self.methods) == ["mean"]:
            yield from self._mean_differences(layer, pairs, sides, rows_of, groups)
            return
        for pair, gram in zip(pairs, blocks.grams(sides, rows_of), strict=True):
            yield self.fit(layer, pair, rows_of(pair.concept + pair.negatives), groups, gram)

    def _mean_differences(
        self,
        layer: str,
        pairs: Sequence[Pair],
        sides: Sequence[tuple[Sequence[str], Sequence[str]]],
        rows_of: Callable[[Sequence[str]], Matrix],
        groups: Mapping[str, str],
    ) -> Iterator[Contrast]:
        """What `fit` gives for `mean`. Its coefficients are known beforehand, so it needs no whole Gram matrix."""
        differences = []
        for pair in pairs:
            rows = np.zeros((self.seeds, len(pair.concept) + len(pair.negatives)))
            for seed in range(self.seeds):
                training, _ = split(pair.concept, pair.negatives, self.test_fraction, seed, groups)
                rows[seed, training] = mean_difference(training < len(pair.concept))
            differences.append(rows)
        products = blocks.weighted_grams(sides, differences, rows_of)
        for pair, rows, (along, squares) in zip(pairs, differences, products, strict=True):
            lengths = np.sqrt(np.maximum(np.sum(along * rows, axis=1), 0))
            lengths[lengths <= NO_DIRECTION * abs(rows) @ np.sqrt(squares)] = np.nan
            bias = -np.sum(along * abs(rows), axis=1) / 2 / lengths
            margins = along / lengths[:, None] + bias[:, None]
            is_concept = np.arange(len(squares)) < len(pair.concept)
            accuracy = [
                balanced_accuracy(of_seed[is_held_out], is_concept[is_held_out])
                for of_seed, is_held_out in zip(margins, rows == 0, strict=True)
            ]
            yield Contrast(layer, *pair, {"mean": Cavs(rows / lengths[:, None], bias, np.array(accuracy))})

    def fit(
        self, layer: str, pair: Pair, activations: Matrix, groups: Mapping[str, str], gram: Floats | None = None
    ) -> Contrast:
        """`activations` has a row for each image of the concept, then for each negative."""
        gram = blocks.gram(activations) if gram is None else gram
        is_concept = np.arange(len(gram)) < len(pair.concept)
        seeds = range(self.seeds)
        fitted = {}
        splits = [split(pair.concept, pair.negatives, self.test_fraction, seed, groups) for seed in seeds]
        trainings = [TrainingSet(activations, rows, is_concept[rows], gram[np.ix_(rows, rows)]) for rows, _ in splits]
        for name in self.methods:
            cavs = fitted[name] = unit_cavs(self.method(name), trainings, seeds)
            for seed, (margins, (_, held_out)) in enumerate(zip(cavs.margins(activations, gram), splits, strict=True)):
                cavs.accuracy[seed] = balanced_accuracy(margins[held_out], is_concept[held_out])
        return Contrast(layer, *pair, fitted)


def unit_cavs(method: Method, trainings: Sequence[TrainingSet], seeds: Sequence[int]) -> Cavs:
    """A row for each training set and its seed. Their accuracy is not measured."""
    photos, width = trainings[0].activations.shape
    coefficients = np.full((len(trainings), photos), np.nan)
    bias = np.full(len(trainings), np.nan)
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
    return Cavs(coefficients, bias, np.full(len(trainings), np.nan), vectors)


def balanced_accuracy(margins: Floats, is_concept: np.typing.NDArray[np.bool_]) -> float:
    if is_concept.all() or not is_concept.any() or np.isnan(margins).any():
        return np.nan
    return float(np.mean(margins[is_concept] > 0) + np.mean(margins[~is_concept] <= 0)) / 2


CavsAt = Mapping[str, Callable[[str], Iterable[Contrast]]]  # by concept or controls, and then by layer
