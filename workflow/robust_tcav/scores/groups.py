"""Sums and means over the photos of each group."""

import numpy as np

from robust_tcav.core.blocks import Floats
from robust_tcav.scores.design import Codes


def sums_by(codes: Codes, values: Floats) -> Floats:
    sums = np.zeros((codes.max() + 1, *values.shape[1:]))
    np.add.at(sums, codes, values)
    return sums


def means_by(codes: Codes, values: Floats) -> Floats:
    return (sums_by(codes, values).T / np.bincount(codes)).T
