from typing import Annotated

import numpy as np
from pydantic import Field

from robust_tcav.cavs.methods.sgd import Sgd
from robust_tcav.cavs.span import Boundary, TrainingSet


class SgdAverage(Sgd):
    """The mean of many SGD weight vectors. No two of a study's seeds share one of them."""

    count: Annotated[int, Field(ge=1, le=10_000)] = 100

    def fit(self, training: TrainingSet, seed: int) -> Boundary:
        from robust_tcav.cavs.hinge_descent import descend, shuffle_of  # which takes a second to compile

        photos = len(training.rows)
        concept_count = training.is_concept.sum()
        pulls = np.where(training.is_concept, photos / (2 * concept_count), -photos / (2 * (photos - concept_count)))
        shuffles = (shuffle_of(seed * self.count + repeat, photos) for repeat in range(self.count))
        fits = [descend(training.gram, pulls, shuffle, self.alpha, self.max_iter, self.tol) for shuffle in shuffles]
        coefficients, bias = (np.mean(values, axis=0) for values in zip(*fits, strict=True))
        return training.boundary(coefficients @ training.coordinates, bias)
