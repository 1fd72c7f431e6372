"""Photos as a notebook has them: a folder, files or arrays."""

import hashlib
import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from robust_tcav.core.files import digest_of_file
from robust_tcav.core.messages import StudyError, listed
from robust_tcav.inputs.decoding import decode, framed, read_image
from robust_tcav.inputs.folders import UNREAD, PhotoSet, PhotoSource
from robust_tcav.inputs.framing import Framing

Photos = str | os.PathLike[str] | NDArray[Any] | Iterable[str | os.PathLike[str] | NDArray[Any] | Image.Image]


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
        pixels = self.content.round().astype(np.uint8)
        return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def gather(photos: Photos, place: str) -> list[Photo]:
    if isinstance(photos, str | os.PathLike):
        return _in_folder(Path(photos).expanduser().absolute(), place)
    if is_one_photo(photos):
        return [_photo(photos, 0, place)]
    if not (found := [_photo(each, number, place) for number, each in enumerate(photos)]):
        raise StudyError(f"{place}: there are no photos.")
    return found


def is_one_photo(given: Any) -> bool:
    """An array that ends in 1, 3 or 4 has channels there: no batch of grey photos is so narrow."""
    shape = list(getattr(_channels_last(given), "shape", ()))
    return isinstance(given, Image.Image) or len(shape) == 2 or (len(shape) == 3 and shape[2] in (1, 3, 4))


def _channels_last(given: Any) -> Any:
    """A PyTorch tensor as an array. Its channels come first, unless its shape rules that out."""
    if not hasattr(given, "movedim"):
        return given
    is_first = given.ndim > 2 and given.shape[-3] in (1, 3, 4) and given.shape[-1] not in (1, 3, 4)
    tensor = given.movedim(-3, -1) if is_first else given
    return (tensor.float() if tensor.is_floating_point() else tensor).numpy(force=True)


def _in_folder(path: Path, place: str) -> list[Photo]:
    if path.is_file():
        return [_photo(path, 0, place)]
    names, others = PhotoSource(place=place, folder=path).list_photos()
    if unread := PhotoSet(folder=path, files={}, passed_over=others).unread:
        warnings.warn(f"{place}: left out {listed(unread)}. {UNREAD}", stacklevel=2)
    return [Photo(name, digest_of_file(path / name), path / name) for name in names]


def _photo(given: Any, number: int, place: str) -> Photo:
    if isinstance(given, str | os.PathLike):
        return Photo(str(given), digest_of_file(file := Path(given).expanduser()), file)
    if isinstance(given, Image.Image):
        given = framed(given, None)
    if isinstance(given, tuple) and given and hasattr(given[0], "size"):
        raise StudyError(f"{place}: photo {number} is a tuple, as from a dataset with labels. Give the images alone.")
    pixels = np.asarray(_channels_last(given))
    pixels = pixels[..., None] if pixels.ndim == 2 else pixels
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4) or pixels.dtype.kind not in "uif":
        raise StudyError(
            f"{place}: photo {number} is {pixels.dtype} of the shape {pixels.shape}. Give photos × height × width × "
            "channels, with the channels last."
        )
    # As floats, so that the same pixels are split the same way whatever their type.
    return Photo(number, hashlib.sha256(pixels.astype(np.float32).tobytes()).hexdigest(), pixels)
