from pydantic import PositiveFloat

from robust_tcav.cavs.method import Method
from robust_tcav.cavs.span import Boundary, TrainingSet


class Logistic(Method):
    """Logistic regression, run to convergence: L-BFGS can stop early on activations at any tolerance."""

    C: PositiveFloat = 1.0

    def fit(self, training: TrainingSet, seed: int) -> Boundary:
        from sklearn.linear_model import LogisticRegression

        # The intercept has no penalty, so centring leaves the weights as they are and conditions the Hessian.
        centre = training.coordinates.mean(axis=0)
        classifier = LogisticRegression(
            C=self.C, solver="newton-cholesky", tol=1e-12, max_iter=1000, class_weight="balanced"
        ).fit(training.coordinates - centre, training.is_concept)
        weights = classifier.coef_[0]
        return training.boundary(weights, classifier.intercept_[0] - weights @ centre)
