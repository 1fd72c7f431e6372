"""A store that keeps its rows in memory, for scoring without a study."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from robust_tcav.core.blocks import Matrix, Values
from robust_tcav.store.packs import DECODING, RowStore
from robust_tcav.store.rounding import EXACT


class MemoryRowStore(RowStore):
    def __init__(self, folder: Path) -> None:
        self.index: dict[str, Any] = {}  # each image's row

    def add(self, photos: Sequence[str], values: Values, decoding: int = DECODING, bits: int = EXACT) -> None:
        self.index.update(zip(photos, values.reshape(len(photos), -1), strict=True))

    def holds_exactly(self, photo: str) -> bool:
        return photo in self.index

    def rows(self, photos: Sequence[str]) -> Matrix:
        return _Stacked([self.index[photo] for photo in photos])


class _Stacked:
    """Rows that slice like a matrix, without a second copy of them all."""

    def __init__(self, rows: list[Values]) -> None:
        self._rows = rows
        self.shape = (len(rows), len(rows[0]))

    def __getitem__(self, key: tuple[slice, slice]) -> Values:
        return np.stack([row[key[1]] for row in self._rows[key[0]]])
