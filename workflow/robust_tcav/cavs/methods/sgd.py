from pydantic import PositiveFloat, PositiveInt

from robust_tcav.cavs.method import Method
from robust_tcav.cavs.span import Boundary, TrainingSet


class Sgd(Method):
    """A linear SVM trained by stochastic gradient descent, as in the original TCAV."""

    alpha: PositiveFloat = 0.1
    max_iter: PositiveInt = 1000
    tol: PositiveFloat = 1e-3

    def fit(self, training: TrainingSet, seed: int) -> Boundary:
        from sklearn.linear_model import SGDClassifier

        classifier = SGDClassifier(
            alpha=self.alpha, max_iter=self.max_iter, tol=self.tol, class_weight="balanced", random_state=seed
        ).fit(training.coordinates, training.is_concept)
        return training.boundary(classifier.coef_[0], classifier.intercept_[0])
