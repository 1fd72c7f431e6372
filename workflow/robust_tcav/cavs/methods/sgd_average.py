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

        photos, own = len(training.rows), training.is_concept.sum()
        pulls = np.where(training.is_concept, photos / (2 * own), -photos / (2 * (photos - own)))
        shuffles = (shuffle_of(seed * self.count + repeat, photos) for repeat in range(self.count))
        fits = [descend(training.gram, pulls, each, self.alpha, self.max_iter, self.tol) for each in shuffles]
        coefficients, bias = (np.mean(each, axis=0) for each in zip(*fits, strict=True))
        return training.boundary(coefficients @ training.coordinates, bias)
