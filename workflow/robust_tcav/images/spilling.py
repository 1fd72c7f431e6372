"""The pixels of a streamed data set, kept in a temporary file so that memory does not grow with them."""

import tempfile
import threading
import weakref
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


class SpillFile:
    """It has no name, and is gone with the last image that lies in it."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()  # images are decoded by several threads
        weakref.finalize(self, self._file.close)

    def add(self, pixels: NDArray[Any]) -> "Spilled":
        with self._lock:
            start = self._file.seek(0, 2)
            np.save(self._file, pixels)
        return Spilled(self, start, pixels.shape)

    def read(self, start: int) -> NDArray[Any]:
        with self._lock:
            self._file.seek(start)
            pixels: NDArray[Any] = np.load(self._file)
        return pixels


@dataclass(frozen=True)
class Spilled:
    file: SpillFile
    start: int
    shape: tuple[int, ...]
