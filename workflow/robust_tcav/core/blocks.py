"""Products of matrices too wide to hold in memory, taken block by block in float64."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Values = NDArray[np.float32]  # as a network gives them
Pixels = NDArray[Any]  # from 0 to 255, usually in 8 bits

BLOCK_VALUES = 2**23  # 64 MB in float64
BLOCK_ROWS = 512
BLOCK_COLUMNS = 2**13  # a block of a hundred images then stays in the cache, and reuses the last one's memory


Key = TypeVar("Key")


class Matrix(Protocol):
    """An array, or anything that slices like one."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, key: tuple[slice, slice], /) -> NDArray[Any]: ...


def column_blocks(rows: int, columns: int) -> Iterator[slice]:
    width = max(1, min(BLOCK_COLUMNS, BLOCK_VALUES // rows))
    return (slice(start, start + width) for start in range(0, columns, width))


def gram(matrix: Matrix) -> Floats:
    """matrix @ matrix.T"""
    total = np.zeros((matrix.shape[0], matrix.shape[0]))
    for columns in column_blocks(*matrix.shape):
        block = matrix[:, columns].astype(np.float64)
        total += block @ block.T
    return total


def grams(pairs: Sequence[tuple[Key, Key]], matrix_of: Callable[[Key], Matrix]) -> Iterator[Floats]:
    """That of each pair of matrices, one above the other. One that the next pair shares is read and squared once."""
    matrices = {key: matrix_of(key) for pair in pairs for key in pair}
    sums: dict[tuple[Key, Key], Any] = dict.fromkeys([*pairs, *zip(matrices, matrices, strict=True)], 0)
    height = 2 * max((matrix.shape[0] for matrix in matrices.values()), default=1)
    for columns in column_blocks(height, max((matrix.shape[1] for matrix in matrices.values()), default=0)):
        blocks: dict[Key, Floats] = {}
        done: set[tuple[Key, Key]] = set()
        for pair in pairs:
            blocks = {
                key: blocks[key] if key in blocks else matrices[key][:, columns].astype(np.float64) for key in pair
            }
            for a, b in {pair, *zip(pair, pair, strict=True)} - done:
                sums[a, b] += blocks[a] @ blocks[b].T
                done.add((a, b))
    return (np.block([[sums[a, a], sums[a, b]], [sums[a, b].T, sums[b, b]]]) for a, b in pairs)


def weighted_grams(
    pairs: Sequence[tuple[Key, Key]], weights: Sequence[Floats], matrix_of: Callable[[Key], Matrix]
) -> Iterator[tuple[Floats, Floats]]:
    """For each of `grams`, its weights @ gram, and the gram's diagonal. A few rows of weights need far less work."""
    matrices = {key: matrix_of(key) for pair in pairs for key in pair}
    ends = np.cumsum([len(rows) for rows in weights])
    # By matrix: the rows of all pairs' weights that take it, and their parts for it.
    places: dict[Key, list[int]] = {key: [] for key in matrices}
    parts: dict[Key, list[Floats]] = {key: [] for key in matrices}
    for (a, b), rows, end in zip(pairs, weights, ends, strict=True):
        first, second = np.split(rows, [matrices[a].shape[0]], axis=1)
        for key, part in {a: first + second}.items() if a == b else ((a, first), (b, second)):
            places[key] += range(end - len(rows), end)
            parts[key].append(part)
    stacked = {key: np.vstack(parts[key]) for key in matrices}
    sums = {key: np.zeros(stacked[key].shape) for key in matrices}
    squares = {key: np.zeros(matrices[key].shape[0]) for key in matrices}
    height = 1 + sum(matrix.shape[0] for matrix in matrices.values()) // 4  # narrower blocks are slow to read
    for columns in column_blocks(height, matrices[pairs[0][0]].shape[1]) if pairs else ():
        blocks = {key: matrix[:, columns].astype(np.float64) for key, matrix in matrices.items()}
        combined = np.zeros((ends[-1], blocks[pairs[0][0]].shape[1]))
        for key, block in blocks.items():
            combined[places[key]] += stacked[key] @ block
            squares[key] += np.einsum("ij,ij->i", block, block)
        for key, block in blocks.items():
            sums[key] += combined[places[key]] @ block.T
    for pair, rows, end in zip(pairs, weights, ends, strict=True):
        own = [sums[key][places[key].index(end - len(rows)) :][: len(rows)] for key in pair]
        yield np.hstack(own), np.concatenate([squares[key] for key in pair])


def products(left: Matrix, right: Matrix) -> Floats:
    """left @ right.T"""
    total = np.zeros((left.shape[0], right.shape[0]))
    height = max(min(left.shape[0], BLOCK_ROWS), right.shape[0])
    for columns in column_blocks(height, left.shape[1]):
        right_block = right[:, columns].astype(np.float64)
        for start in range(0, left.shape[0], BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            total[rows] += left[rows, columns].astype(np.float64) @ right_block.T
    return total


def row_lengths(matrix: Matrix) -> Floats:
    squares = np.zeros(matrix.shape[0])
    for columns in column_blocks(*matrix.shape):
        block = matrix[:, columns].astype(np.float64)
        squares += np.einsum("ij,ij->i", block, block)
    return np.sqrt(squares)


def mean_and_variance(matrix: Matrix) -> tuple[Floats, float]:
    """The mean row, and the rows' variance summed over the columns."""
    count, width = matrix.shape
    origin = matrix[:1, :][0].astype(np.float64)  # near the mean, so that little cancels
    sums = np.zeros(width)
    squares = 0.0
    step = max(1, BLOCK_COLUMNS * 32 // width)  # whole rows are the quickest to read
    for start in range(0, count, step):
        block = matrix[start : start + step, :] - origin
        sums += block.sum(axis=0)
        squares += float(np.vdot(block, block))
    return origin + sums / count, max(0.0, squares - float(sums @ sums) / count) / max(count - 1, 1)


def weighted_sum(weights: Floats, matrix: Matrix) -> Floats:
    """weights @ matrix"""
    return np.concatenate([weights @ matrix[:, columns] for columns in column_blocks(*matrix.shape)], axis=-1)


def sums_by(codes: NDArray[np.intp], values: Floats) -> Floats:
    """Of the rows that have the same code."""
    sums = np.zeros((codes.max() + 1, *values.shape[1:]))
    np.add.at(sums, codes, values)
    return sums


def means_by(codes: NDArray[np.intp], values: Floats) -> Floats:
    return (sums_by(codes, values).T / np.bincount(codes)).T
