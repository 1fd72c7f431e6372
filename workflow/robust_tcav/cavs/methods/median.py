import numpy as np

from robust_tcav.cavs.method import Method
from robust_tcav.cavs.span import Boundary, TrainingSet
from robust_tcav.core.blocks import Floats, Values, column_blocks


class Median(Method):
    """The difference of coordinate-wise medians, with the boundary midway. It does not lie in the span."""

    def fit(self, training: TrainingSet, seed: int) -> Boundary:
        concept, negative = np.empty((2, training.activations.shape[1]))
        for columns in column_blocks(*training.activations.shape):
            block = training.activations[:, columns]
            concept[columns] = _medians(block[training.rows[training.is_concept]])
            negative[columns] = _medians(block[training.rows[~training.is_concept]])
        vector = concept - negative
        return Boundary(training.mean_difference(), -float(vector @ (concept + negative)) / 2, vector)


def _medians(block: Values) -> Floats:
    # Sorting short contiguous rows is several times quicker than `np.median` down the columns.
    ordered = np.sort(np.ascontiguousarray(block.T), axis=1)
    return (ordered[:, (len(block) - 1) // 2].astype(np.float64) + ordered[:, len(block) // 2]) / 2
