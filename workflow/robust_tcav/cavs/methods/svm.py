from pydantic import PositiveFloat

from robust_tcav.cavs.method import Method
from robust_tcav.cavs.span import Boundary, TrainingSet


class Svm(Method):
    """A linear SVM, solved exactly."""

    C: PositiveFloat = 0.1
    tol: PositiveFloat = 1e-6

    def fit(self, training: TrainingSet, seed: int) -> Boundary:
        from sklearn.svm import SVC

        classifier = SVC(kernel="linear", C=self.C, tol=self.tol, class_weight="balanced")
        classifier.fit(training.coordinates, training.is_concept)
        return training.boundary(classifier.coef_[0], classifier.intercept_[0])
