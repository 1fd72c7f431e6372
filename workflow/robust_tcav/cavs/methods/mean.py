from robust_tcav.cavs.method import Method
from robust_tcav.cavs.span import Boundary, TrainingSet


class Mean(Method):
    """The difference of means, with the boundary midway between them."""

    def fit(self, training: TrainingSet, seed: int) -> Boundary:
        difference = training.mean_difference()
        midpoint = abs(difference) / 2
        return Boundary(difference, -float(difference @ training.gram @ midpoint))
