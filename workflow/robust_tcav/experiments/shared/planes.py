"""Linear views of activations in two dimensions, for layers too wide to decompose directly."""

from dataclasses import dataclass

import numpy as np

from robust_tcav.core.blocks import Floats, Matrix, column_blocks, products, weighted_sum

NO_VARIANCE = 1e-12  # of the images' squared length: less is rounding
SCREENED = 8  # times the features of a sparse axis: how many columns it may choose from
SPARSE_ROUNDS = 200


@dataclass(frozen=True)
class Plane:
    mean: Floats
    axes: Floats  # two unit rows; zero where the images do not vary

    def place(self, activations: Matrix) -> Floats:
        return products(activations, self.axes) - self.axes @ self.mean

    def boundary(self, vector: Floats, bias: float) -> tuple[Floats, float]:
        """The line `normal·z + offset = 0` where a classifier's boundary cuts the plane. Sparse axes may be oblique."""
        return np.linalg.pinv(self.axes @ self.axes.T) @ (self.axes @ vector), float(vector @ self.mean + bias)


def components(gram: Floats) -> Floats:
    """Images × principal components, largest first, with the same distances as the activations."""
    centred = gram - gram.mean(axis=0) - gram.mean(axis=1, keepdims=True) + gram.mean()
    variances, directions = np.linalg.eigh(centred)
    variances[variances <= NO_VARIANCE * gram.trace()] = 0
    scores = (directions * np.sqrt(variances))[:, ::-1]
    # An eigenvector's sign is arbitrary.
    signed: Floats = scores * np.sign(scores[abs(scores).argmax(axis=0), np.arange(len(scores))])
    return signed


def principal_plane(activations: Matrix, scores: Floats) -> Plane:
    """`scores` are the images' `components`."""
    weights = np.vstack([np.full(len(scores), 1 / len(scores)), scores[:, :2].T])
    sums = weighted_sum(weights, activations)
    return Plane(sums[0], _unit(sums[1:]))


def sparse_plane(activations: Matrix, principal: Plane, features: int) -> Plane:
    """Two axes of at most `features` activations each, by the soft thresholding of Zou, Hastie and Tibshirani (2006).

    It looks only at the columns that weigh most in the principal axes, so its cost does not grow with the layer.
    """
    kept = np.unique(np.argsort(-abs(principal.axes), kind="stable")[:, : SCREENED * features])
    is_kept = np.isin(np.arange(activations.shape[1]), kept)
    parts = [activations[:, columns][:, is_kept[columns]] for columns in column_blocks(*activations.shape)]
    centred = np.hstack(parts) - principal.mean[kept]
    rotation = principal.axes[:, kept]
    for _ in range(SPARSE_ROUNDS):
        loadings = _shrunk(rotation @ centred.T @ centred, features)
        left, sizes, right = np.linalg.svd(loadings @ centred.T @ centred, full_matrices=False)
        rotation, previous = (left * (sizes > NO_VARIANCE * sizes[0])) @ right, rotation
        if np.allclose(rotation, previous, rtol=0, atol=1e-6):
            break
    axes = np.zeros_like(principal.axes)
    axes[:, kept] = _unit(loadings)
    return Plane(principal.mean, axes)


def _shrunk(rows: Floats, features: int) -> Floats:
    if features >= rows.shape[1]:
        return rows
    cut = np.sort(abs(rows), axis=1)[:, [-features - 1]]
    shrunk: Floats = np.sign(rows) * np.maximum(abs(rows) - cut, 0)
    return shrunk


def _unit(rows: Floats) -> Floats:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    unit: Floats = np.divide(rows, lengths, out=np.zeros_like(rows), where=lengths > 0)
    return unit
