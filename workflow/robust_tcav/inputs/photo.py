"""One photo, in a file or in memory."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from robust_tcav.core.messages import StudyError
from robust_tcav.inputs.decoding import as_image, decode, displayable, framed, read_image
from robust_tcav.inputs.framing import Framing
from robust_tcav.inputs.image_files import upright_size


@dataclass(frozen=True)
class Photo:
    name: str | int  # its file, or its place among those given
    digest: str
    content: Path | NDArray[Any]

    def pixels(self, framing: Framing) -> NDArray[Any]:
        if isinstance(self.content, Path):
            return decode(self.content, self.digest, framing)
        if self.content.shape == (framing.height, framing.width, framing.channels):
            return self.content
        return framed(self.image(f"resized to {(framing.height, framing.width, framing.channels)}"), framing)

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
        return upright_size(self.content) if isinstance(self.content, Path) else self.content.shape[1::-1]

    def displayed(self) -> Image.Image:
        return self.image("shown") if isinstance(self.content, Path) else as_image(displayable(self.content))
