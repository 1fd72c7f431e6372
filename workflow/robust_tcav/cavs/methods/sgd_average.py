from typing import Annotated

import numpy as np
from pydantic import Field

from robust_tcav.cavs.methods.sgd import Sgd
from robust_tcav.cavs.span import Boundary, TrainingSet


class SgdAverage(Sgd):
    """The mean of many SGD weight vectors. No two of a study's seeds share one of them."""

    count: Annotated[int, Field(ge=1, le=10_000)] = 100

    def fit(self, training: TrainingSet, seed: int) -> Boundary:
        from sklearn import config_context

        with config_context(assume_finite=True, skip_parameter_validation=True):
            fits = [Sgd.fit(self, training, seed * self.count + repeat) for repeat in range(self.count)]
        return Boundary(np.mean([fit.coefficients for fit in fits], axis=0), float(np.mean([fit.bias for fit in fits])))
