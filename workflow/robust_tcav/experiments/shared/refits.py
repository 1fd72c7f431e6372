"""Many CAVs from different choices among the same images, with one Gram matrix."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robust_tcav.cavs.fitting import Cavs, unit_cavs
from robust_tcav.cavs.method import Method
from robust_tcav.cavs.span import TrainingSet
from robust_tcav.core import blocks
from robust_tcav.core.blocks import Floats, Matrix


@dataclass(frozen=True)
class Sides:
    """A CAV's images. Their order matters to SGD."""

    concept: list[str]
    negatives: list[str]

    @property
    def photos(self) -> list[str]:
        return self.concept + self.negatives

    def without(self, photos: Sequence[str]) -> "Sides":
        return Sides(*([photo for photo in side if photo not in photos] for side in (self.concept, self.negatives)))

    def adding(self, photos: Sequence[str]) -> "Sides":
        """With these images on the concept's side, once, and not among the negatives."""
        new = [photo for photo in photos if photo not in self.concept]
        return Sides(self.concept + new, self.without(photos).negatives)


class Refits:
    def __init__(self, activations: Matrix, photos: Sequence[str]) -> None:
        self.activations = activations
        self.photos = list(photos)
        self.gram = blocks.gram(activations)
        self._row_of = {photo: row for row, photo in enumerate(photos)}

    def rows(self, photos: Sequence[str]) -> list[int]:
        return [self._row_of[photo] for photo in photos]

    def fit(self, method: Method, choices: Sequence[Sides], seed: int) -> Cavs:
        """A unit CAV for each choice, with coefficients on all of `photos`."""
        trainings = []
        for sides in choices:
            rows = np.array(self.rows(sides.photos), np.intp)
            is_concept = np.arange(len(rows)) < len(sides.concept)
            trainings.append(TrainingSet(self.activations, rows, is_concept, self.gram[np.ix_(rows, rows)]))
        return unit_cavs(method, trainings, [seed] * len(choices))

    def margins(self, cavs: Cavs, others: Matrix | None = None) -> Floats:
        """CAVs × images: the distance from the boundary, positive on the concept's side."""
        if others is None:
            return cavs.margins(self.activations, self.gram)
        return cavs.margins(others, blocks.products(self.activations, others))

    def cosines(self, cavs: Cavs, original: Cavs) -> Floats:
        """Each CAV's cosine with the first of `original`, which has the same method."""
        if cavs.vectors is not None and original.vectors is not None:
            return blocks.products(cavs.vectors, original.vectors)[:, 0].clip(-1, 1)
        cosines: Floats = (cavs.coefficients @ self.gram @ original.coefficients[0]).clip(-1, 1)
        return cosines

    def spread(self, photos: Sequence[str]) -> float:
        """The images' mean distance from their own mean."""
        gram = self.gram[np.ix_(self.rows(photos), self.rows(photos))]
        return float(np.sqrt((gram.diagonal() - 2 * gram.mean(axis=1) + gram.mean()).clip(0)).mean())
