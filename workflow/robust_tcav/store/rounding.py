"""Rows in fewer bits: runs of whole numbers, each run with a scale of its own.

Unlike float16, this suits gradients of any size.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robust_tcav.core.blocks import Values

EXACT = 32
RUN = 64  # values


@cache
def run_type(bits: int) -> np.dtype[Any]:
    return np.dtype([("scale", "<f4"), ("steps", f"<i{bits // 8}", RUN)])


def row_bytes(width: int, bits: int) -> int:
    return 4 * width if bits == EXACT else math.ceil(width / RUN) * run_type(bits).itemsize


def rounded(rows: Values, bits: int) -> NDArray[Any]:
    values = np.pad(rows, [(0, 0), (0, -rows.shape[1] % RUN)]).reshape(len(rows), -1, RUN)
    runs = np.empty(values.shape[:2], run_type(bits))
    scales = np.maximum(np.abs(values).max(axis=2) / (2 ** (bits - 1) - 1), np.finfo(np.float32).tiny)
    runs["scale"] = scales
    runs["steps"] = np.rint(values / scales[..., None])
    return runs


def restored(runs: NDArray[Any]) -> Values:
    values: Values = (runs["steps"] * runs["scale"][..., None]).reshape(len(runs), -1)
    return values
