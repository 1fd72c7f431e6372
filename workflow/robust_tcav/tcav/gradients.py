"""One class's gradients at one layer, ready to score any CAV with a small matrix product."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from robust_tcav.cavs.fitting import Cavs
from robust_tcav.core.blocks import Floats, Matrix, products, row_lengths, weighted_sum

Photos = Sequence[str]


class ClassGradients:
    def __init__(
        self, gradients: Matrix, factors: Floats, activations: Matrix, photos: Photos, class_photos: Photos = ()
    ) -> None:
        """`factors` scale each gradient; `activations` has a row for each of `photos`, which CAVs are made of."""
        lengths = row_lengths(gradients)
        self._gradients = gradients
        self._to_unit = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)
        self._row_of = {photo: row for row, photo in enumerate(photos)}
        self.all_projections = products(activations, gradients) * self._to_unit
        self.lengths = lengths * factors
        self.class_photos = list(class_photos) or [str(row) for row in range(len(lengths))]
        self.rows = np.arange(len(lengths))  # of the gradients

    def only(self, class_photos: Photos) -> "ClassGradients":
        if list(class_photos) == self.class_photos:
            return self
        place = {photo: column for column, photo in enumerate(self.class_photos)}
        part = copy(self)
        columns = [place[photo] for photo in class_photos]
        part.class_photos = list(class_photos)
        part.rows = self.rows[columns]
        part.all_projections = self.all_projections[:, columns]
        part.lengths = self.lengths[columns]
        return part

    def projections(self, photos: Photos) -> Floats:
        """Activation · unit gradient, for these images × the class's images."""
        return self.all_projections[[self._row_of[photo] for photo in photos]]

    def cosines(self, cavs: Cavs, photos: Photos) -> Floats:
        """CAVs × class images, and 0 where an image has no gradient. Times `lengths`, these are sensitivities."""
        if cavs.vectors is None:
            return cavs.coefficients @ self.projections(photos)
        return (products(cavs.vectors, self._gradients) * self._to_unit)[:, self.rows]

    def agreement(self) -> float:
        """The length of the mean unit gradient: 1 where it is the same for every image, 0 where there is none."""
        weights = np.zeros_like(self._to_unit)
        weights[self.rows] = self._to_unit[self.rows] / len(self.rows)
        return float(np.linalg.norm(weighted_sum(weights, self._gradients)))
