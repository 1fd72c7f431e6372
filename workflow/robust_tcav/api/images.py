"""Photos as a notebook has them: a folder, files or arrays."""

import hashlib
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import FiniteFloat

from robust_tcav.core.files import digest_of_file
from robust_tcav.core.messages import StudyError, listed
from robust_tcav.core.settings import checked
from robust_tcav.images.decoding import framed
from robust_tcav.images.folders import UNREAD, ImageSet, ImageSource
from robust_tcav.images.further_inputs import digest_with
from robust_tcav.images.image import InputImage
from robust_tcav.images.image_files import deep_levels

ImagesArgument = (
    str | os.PathLike[str] | NDArray[Any] | Iterable[str | os.PathLike[str] | NDArray[Any] | Image.Image | InputImage]
)


ShapeOf = Callable[[], tuple[int, ...] | None]  # the model's `array_shape`: only arrays in memory need it loaded


def gather(photos: ImagesArgument, place: str, shape_of: ShapeOf) -> list[InputImage]:
    return list(one_by_one(photos, place, shape_of))


def one_by_one(photos: ImagesArgument, place: str, shape_of: ShapeOf) -> Iterator[InputImage]:
    if isinstance(photos, str | os.PathLike):
        yield from _in_folder(Path(photos).expanduser().absolute(), place)
        return
    if not (is_one_photo(photos, shape_of) or isinstance(photos, Iterable) or hasattr(photos, "__getitem__")):
        raise StudyError(f"{place}: give photos, such as a folder or an array, not {photos!r}.")
    number = None
    for number, image in enumerate([photos] if is_one_photo(photos, shape_of) else photos):
        yield image if isinstance(image, InputImage) else _photo(image, number, place)
    if number is None:
        raise StudyError(f"{place}: there are no photos.")


def is_one_photo(given: Any, shape_of: ShapeOf) -> bool:
    """An array that ends in 1, 3 or 4 has channels there: no batch of grey photos is so narrow."""
    if _has_cells(given):
        return True
    if (shape := list(getattr(given, "shape", ()))) and (model_shape := shape_of()):
        is_batch_without_channels = len(model_shape) > 1 and model_shape[-1] == 1 and 1 not in (shape[0], shape[-1])
        return len(shape) < len(model_shape) or (len(shape) == len(model_shape) and not is_batch_without_channels)
    shape = list(_channels_last(given).shape) if len(shape) == 3 else shape
    return isinstance(given, Image.Image) or len(shape) == 2 or (len(shape) == 3 and shape[2] in (1, 3, 4))


def _has_cells(given: Any) -> bool:
    return isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], Mapping)


def _channels_last(given: Any) -> Any:
    """A PyTorch tensor as an array. A picture's channels come first, unless its shape rules that out."""
    if not hasattr(given, "movedim"):
        return given
    is_first = given.ndim > 2 and given.shape[0] in (1, 3, 4) and given.shape[-1] not in (1, 3, 4)
    tensor = given.movedim(0, -1) if is_first else given
    return (tensor.float() if tensor.is_floating_point() else tensor).numpy(force=True)


def _in_folder(path: Path, place: str) -> Iterable[InputImage]:
    if path.is_file():
        return [_photo(path, 0, place)]
    names, others = ImageSource(place=place, folder=path).list_photos()
    if unread := ImageSet(folder=path, files={}, passed_over=others).unread:
        warnings.warn(f"{place}: left out {listed(unread)}. {UNREAD}", stacklevel=2)
    return (InputImage(name, digest_of_file(path / name), path / name) for name in names)


def _photo(given: Any, number: int, place: str) -> InputImage:
    if _has_cells(given):
        photo = _photo(given[0], number, place)
        cells = checked(dict[str, FiniteFloat], dict(given[1]), place)
        return replace(photo, digest=digest_with(photo.digest, cells), cells=cells)
    if isinstance(given, str | os.PathLike):
        if not (file := Path(given).expanduser()).is_file():
            raise StudyError(f"{place}: there is no file at {file}. Correct the path.")
        return InputImage(str(given), digest_of_file(file), file)
    if isinstance(given, Image.Image):
        return replace(_photo(framed(given, None), number, place), is_image=True, levels=deep_levels(given))
    if isinstance(given, tuple) and given and hasattr(given[0], "size"):
        raise StudyError(f"{place}: photo {number} is a tuple, as from a dataset with labels. Give the images alone.")
    pixels = np.asarray(_channels_last(given))
    pixels = pixels.astype(np.uint8) if pixels.dtype == bool else pixels  # a mask
    pixels = pixels[..., None] if pixels.ndim == 2 else pixels
    if not 1 <= pixels.ndim <= 4 or pixels.dtype.kind not in "uif":
        raise StudyError(
            f"{place}: photo {number} is {pixels.dtype} of the shape {pixels.shape}. Give photos × height × width × "
            "channels, with the channels last."
        )
    # As floats, so that the same pixels are split the same way whatever their type.
    return InputImage(number, hashlib.sha256(pixels.astype(np.float32).tobytes()).hexdigest(), pixels)
