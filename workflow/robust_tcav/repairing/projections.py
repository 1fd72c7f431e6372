"""The subspace of a layer's channels that holds a concept, and the projection that takes it out of every place."""

from collections.abc import Callable, Iterable

import numpy as np

from robust_tcav.backends.projection import Projection
from robust_tcav.core.blocks import Floats, Values

NO_ENERGY = 1e-6  # of the largest direction's: less is rounding

Whitening = Callable[[Values], Floats]  # the inverse covariance of the negatives' places, times each row


def condensed(blocks: Iterable[Values]) -> Values:
    """Rows with the same sum of outer products as those of all the blocks, but never more rows than columns."""
    kept: list[Values] = []
    for block in blocks:
        kept.append(block.reshape(-1, block.shape[-1]))
        if sum(map(len, kept)) > 8 * block.shape[-1]:
            kept = [_square_root(np.concatenate(kept))]
    return _square_root(np.concatenate(kept))


def _square_root(rows: Values) -> Values:
    if len(rows) <= rows.shape[1]:
        return rows
    energies, directions = np.linalg.eigh((rows.T @ rows).astype(np.float64))
    return np.asarray((directions * np.sqrt(energies.clip(0))).T, np.float32)


def fit_projection(changes: Iterable[Values], centre: Values, whitened: Whitening, most: int) -> Projection:
    """Each of `changes` has a row for each change that one concept makes to a place. The concepts count equally.

    The patterns are the directions in which those changes are largest against the negatives' own spread.
    """
    rows = condensed(change / np.float32(np.sqrt(np.vdot(change, whitened(change))) or 1) for change in changes)
    energies, mixtures = (array[..., ::-1] for array in np.linalg.eigh(rows @ whitened(rows).T))
    rank = min(most, int(np.sum(energies > NO_ENERGY * energies[0])))
    patterns = ((mixtures[:, :rank] / np.sqrt(energies[:rank])).T @ rows).astype(np.float32)
    return Projection(centre, patterns, whitened(patterns).astype(np.float32) if rank else patterns)
