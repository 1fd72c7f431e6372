"""The latent axes of one set of images, and how far to trust them."""

from dataclasses import dataclass

import numpy as np

from robust_tcav.core.blocks import Floats
from robust_tcav.experiments.latent.vae import Vae, linear_start, oriented, trained
from robust_tcav.images.design import Codes

COMPONENTS = 16  # that the VAE sees, at most: a few dozen images cannot fix more
FOLDS = 5  # one of them tests, and one says when to stop


@dataclass(frozen=True)
class Fit:
    centre: Floats
    directions: Floats  # principal components × channels
    scale: float
    linear: Vae
    vae: Vae

    def positions(self, pooled: Floats, vae: Vae | None = None) -> Floats:
        return (vae or self.vae).encode((pooled - self.centre) @ self.directions.T / self.scale)

    def explained(self, pooled: Floats, positions: Floats, vae: Vae | None = None) -> float:
        """The share of these images' variance, in all channels, that is decoded from those positions."""
        errors = (vae or self.vae).decode(positions) @ self.directions * self.scale + self.centre - pooled
        return float(1 - (errors**2).sum() / (((pooled - self.centre) ** 2).sum() or 1))


@dataclass(frozen=True)
class LatentSpace:
    """Its axes run from the largest share down."""

    positions: Floats  # images × axes
    shares: Floats  # of the variance, which is lost when an axis is set to 0
    stability: Floats  # the correlation of each axis between two halves of the images
    explained: float  # of held-out images' variance
    explained_linearly: float


def latent_space(pooled: Floats, units: Codes, axes: int, seed: int) -> LatentSpace:
    """`pooled` is images × channels, in a random order, with more channels than axes. `units` are their groups."""
    rng = np.random.default_rng(seed)
    is_tested = units % FOLDS == 0
    whole = _fitted(pooled[~is_tested], units[~is_tested], axes, rng)
    positions = whole.positions(pooled)
    tested = pooled[is_tested]
    without = [whole.explained(pooled, positions * (np.arange(axes) != axis)) for axis in range(axes)]
    shares = whole.explained(pooled, positions) - np.array(without)
    halves = [
        _fitted(pooled[units % 2 == side], units[units % 2 == side], axes, rng).positions(pooled) for side in (0, 1)
    ]
    first, second = (half[:, _correlations(positions, half).argmax(axis=1)] for half in halves)
    order = np.argsort(-shares, kind="stable")
    return LatentSpace(
        positions[:, order],
        shares[order],
        _correlations(first, second).diagonal()[order],
        *(whole.explained(tested, whole.positions(tested, vae), vae) for vae in (whole.vae, whole.linear)),
    )


def _fitted(pooled: Floats, units: Codes, axes: int, rng: np.random.Generator) -> Fit:
    stops = np.unique(units, return_inverse=True)[1] % FOLDS == 0
    centre = pooled[~stops].mean(axis=0)
    directions = oriented(np.linalg.svd(pooled[~stops] - centre, full_matrices=False)[2][:COMPONENTS])
    rows = (pooled - centre) @ directions.T
    rows /= (scale := float(np.sqrt(rows.var(axis=0).sum())) or 1)
    start = linear_start(rows[~stops], axes, rng)
    return Fit(centre, directions, scale, start, trained(start, rows[~stops], rows[stops], rng))


def _correlations(first: Floats, second: Floats) -> Floats:
    """Between their columns, without the sign. A constant column has none."""
    first, second = (array - array.mean(axis=0) for array in (first, second))
    lengths = np.outer(*(np.linalg.norm(array, axis=0) for array in (first, second)))
    correlations: Floats = abs(first.T @ second) / np.where(lengths > 0, lengths, 1)
    return correlations
