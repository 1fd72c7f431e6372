"""The pictures that tables refer to, in files named by their content.

An experiment sets a row's `photo` to True for its image as the network saw it, and its `picture` to an array: pixels
as uint8, or a map as floats. In the table, both hold a path within the report's folder.
"""

import base64
import hashlib
import io
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robust_tcav.images.decoding import as_image
from robust_tcav.images.framing import Framing
from robust_tcav.images.image import InputImage

LONGEST_SIDE = 256


def packed(array: NDArray[Any]) -> tuple[str, str]:
    """A file's suffix and its content as text, to travel in a job's JSON."""
    content = io.BytesIO()
    if array.dtype == np.uint8:
        as_image(array).save(content, "png")
    else:
        np.save(content, array.astype(np.float32))
    return "png" if array.dtype == np.uint8 else "npy", base64.b64encode(content.getvalue()).decode()


class PictureFolder:
    def __init__(self, report: Path, experiment: str) -> None:
        self._report = report
        self._folder = Path("pictures", experiment)
        (report / self._folder).mkdir(parents=True)
        self._photos: dict[tuple[str, Framing], str] = {}

    def add(self, suffix: str, text: str) -> str:
        return self._write(suffix, base64.b64decode(text))

    def add_photo(self, photo: str, source: InputImage, framing: Framing) -> str:
        if (photo, framing) not in self._photos:
            image = as_image(source.decoded(framing))
            image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
            image.save(content := io.BytesIO(), "jpeg", quality=92, subsampling=0)
            self._photos[photo, framing] = self._write("jpg", content.getvalue())
        return self._photos[photo, framing]

    def _write(self, suffix: str, content: bytes) -> str:
        name = self._folder / f"{hashlib.sha256(content).hexdigest()[:16]}.{suffix}"
        (self._report / name).write_bytes(content)
        return name.as_posix()
