"""The contract of a CAV method."""

from abc import abstractmethod

from robust_tcav.cavs.span import Boundary, TrainingSet
from robust_tcav.core.settings import Section


class Method(Section):
    """Its fields are its settings in a study.

    Reading a study imports every method, so a method imports scikit-learn only when it fits.
    """

    @abstractmethod
    def fit(self, training: TrainingSet, seed: int) -> Boundary:
        """The boundary between concept and negatives, positive on the concept's side."""
