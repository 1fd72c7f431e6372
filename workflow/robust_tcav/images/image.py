"""One photo, in a file or in memory."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from robust_tcav.core.messages import StudyError
from robust_tcav.images.array_files import ARRAY_SUFFIXES
from robust_tcav.images.arrays import Cells, as_pixels, fitted, with_cells, with_channels_last
from robust_tcav.images.components import Cover
from robust_tcav.images.decoding import (
    as_image,
    covered,
    decode,
    edited,
    framed,
    read_image,
    read_values,
    require_pictures,
    size_of,
    stamped,
)
from robust_tcav.images.framing import Framing
from robust_tcav.images.private_scans import may_show_text, stand_in
from robust_tcav.images.stamps import Stamp


@dataclass(frozen=True)
class InputImage:
    name: str | int  # its file, or its place among those given
    digest: str
    content: Path | NDArray[Any]
    cells: Cells = field(default_factory=dict)
    is_image: bool = False  # it was given as Pillow's
    levels: NDArray[Any] | None = None  # that image's own, where it has more than 8 bits

    def pixels(self, framing: Framing, edit: Cover | tuple[Stamp, Image.Image] | None = None) -> NDArray[Any]:
        """With its further inputs. A stamp comes with its picture."""
        return with_cells(self._pixels(framing, edit), framing, self.cells, self._title)

    @property
    def has_known_scale(self) -> bool:
        """An image or a scan runs from 0 to 255, however dark it is."""
        if isinstance(self.content, Path):
            return not self.content.name.lower().endswith(ARRAY_SUFFIXES)
        return self.is_image

    def values(self, framing: Framing) -> NDArray[Any]:
        """Of an array or a scan, at its own size."""
        values = self._as_array(framing)
        return np.asarray(self.content if values is None else values)

    @property
    def _title(self) -> str:
        return str(self.content) if isinstance(self.content, Path) else f"Photo {self.name}"

    def _pixels(self, framing: Framing, edit: Cover | tuple[Stamp, Image.Image] | None) -> NDArray[Any]:
        if (values := self._as_array(framing)) is not None:
            values = edited(values, self.digest, self._title, edit, framing) if edit else values
            return fitted(values, framing, self._title)
        require_pictures(framing, self._title)
        if not isinstance(self.content, Path) and (self.content.ndim != 3 or self.content.shape[2] not in (1, 3, 4)):
            raise StudyError(
                f"{self._title} has the shape {self.content.shape}. Give photos × height × width × channels, with the "
                "channels last."
            )
        if isinstance(edit, Cover):
            return framed(covered(self.image("covered"), edit), framing)
        if edit:
            return framed(stamped(self.image("stamped"), self.digest, str(self.name), *edit), framing)
        if isinstance(self.content, Path):
            return decode(self.content, self.digest, framing)
        if self.content.shape == framing.shape:
            return self.content
        return framed(self.image(f"resized to {framing.shape}"), framing)

    def _as_array(self, framing: Framing) -> NDArray[Any] | None:
        """None for an image. For a model of pictures, that is what an array in memory is taken for."""
        if isinstance(self.content, Path):
            return read_values(self.content, self.digest, framing)
        values = self.levels if self.is_image else self.content
        if values is None or (framing.is_picture and not framing.value_range):
            return None
        return with_channels_last(as_pixels(values, framing, self._title), framing, self._title)

    def image(self, purpose: str) -> Image.Image:
        if isinstance(self.content, Path):
            return read_image(self.content, self.digest)
        if not 0 <= self.content.min() <= self.content.max() <= 255 or self.content.max() <= 1 < self.content.itemsize:
            raise StudyError(
                f"Photo {self.name} has the shape {self.content.shape}, and only pixels from 0 to 255 can be {purpose}."
            )
        return as_image(self.content.round().astype(np.uint8))

    @property
    def size(self) -> tuple[int, int]:
        """Its width and height."""
        return (
            size_of(self.content, self.digest)
            if isinstance(self.content, Path)
            else np.atleast_3d(self.content).shape[1::-1]
        )

    @property
    def may_show_text(self) -> bool:
        return isinstance(self.content, Path) and may_show_text(self.content)

    def displayed(self, shows_scans: bool) -> Image.Image:
        if self.may_show_text and not shows_scans:
            return Image.fromarray(stand_in())
        return self.image("shown") if isinstance(self.content, Path) else as_image(self.content)
