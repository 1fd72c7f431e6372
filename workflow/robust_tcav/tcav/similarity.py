"""Do two concepts point the same way?"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np

from robust_tcav.core.blocks import Floats, Matrix, column_blocks, mean_and_variance


@dataclass(frozen=True)
class Pool:
    """A concept's negative sets together."""

    photos: Collection[str]
    activations: Matrix


def similarities(concepts: list[tuple[Matrix, str]], pools: Mapping[str, Pool]) -> Floats:
    """The cosines between the concepts' directions, each its mean less that of the pool that it names.

    The part that comes from sharing negatives is taken out. Two meaningless concepts against one negative set of their
    own size would otherwise have a cosine of 0.5.
    """
    matrices = [*(matrix for matrix, _ in concepts), *(pool.activations for pool in pools.values())]
    products = np.zeros((len(concepts), len(concepts)))
    variances = dict.fromkeys(pools, 0.0)
    for columns in column_blocks(max(len(concepts), *(matrix.shape[0] for matrix in matrices)), matrices[0].shape[1]):
        centres = {}
        for name, pool in pools.items():
            centres[name], variance = mean_and_variance(pool.activations[:, columns])
            variances[name] += variance
        means = [rows[:, columns].mean(axis=0, dtype=np.float64) for rows, _ in concepts]
        directions = np.array(means) - [centres[name] for _, name in concepts]
        products += directions @ directions.T
    shared_noise = {}
    for (first, one), (second, other) in product(pools.items(), repeat=2):
        overlap = len(set(one.photos).intersection(other.photos)) / (len(one.photos) * len(other.photos))
        shared_noise[first, second] = overlap * (variances[first] + variances[second]) / 2
    noise = np.array([[shared_noise[first, second] for _, second in concepts] for _, first in concepts])
    lengths = np.sqrt(np.outer(products.diagonal(), products.diagonal()))
    cosines: Floats = np.divide(products - noise, lengths, out=np.full_like(lengths, np.nan), where=lengths > 0)
    return cosines.clip(-1, 1)
