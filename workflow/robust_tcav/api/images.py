"""Images as a notebook has them: a folder, files or arrays."""

import hashlib
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import FiniteFloat

from robust_tcav.api.data_sets import MOST_IMAGES, Label, labelled_items, require_an_end, too_many
from robust_tcav.core.files import digest_of_file
from robust_tcav.core.messages import StudyError, listed
from robust_tcav.core.settings import checked
from robust_tcav.images.decoding import framed
from robust_tcav.images.folders import UNREAD, ImageSet, ImageSource
from robust_tcav.images.further_inputs import digest_with
from robust_tcav.images.image import InputImage
from robust_tcav.images.image_files import deep_levels
from robust_tcav.images.spilling import SpillFile

PICTURE = ("height", "width", "channels")


class SupportsGetItem(Protocol):
    def __getitem__(self, index: int, /) -> Any: ...


# A folder, a file, an array, a list of images, or a data set. One of PyTorch need not be an Iterable.
ImagesArgument = str | os.PathLike[str] | NDArray[Any] | Iterable[Any] | SupportsGetItem
ShapeOf = Callable[[], tuple[int, ...] | None]  # the model's `array_shape`: only arrays in memory need it loaded


def gather(photos: ImagesArgument, place: str, shape_of: ShapeOf) -> list[InputImage]:
    return [image for image, _ in gather_labelled(photos, place, shape_of)]


def gather_labelled(photos: ImagesArgument, place: str, shape_of: ShapeOf) -> list[tuple[InputImage, list[Label]]]:
    """Images that the caller does not hold in memory are not held there by us."""
    is_stream = not (isinstance(photos, str | os.PathLike | list | tuple | Image.Image) or hasattr(photos, "shape"))
    spill = SpillFile() if is_stream or hasattr(photos, "features") else None
    require_an_end(photos, place)
    gathered = []
    for image, labels in one_by_one(photos, place, shape_of):
        if spill and isinstance(image.content, np.ndarray):
            image = replace(image, content=spill.add(image.content))
        gathered.append((image, labels))
        if len(gathered) > MOST_IMAGES:
            raise too_many(place)
    return gathered


def one_by_one(photos: ImagesArgument, place: str, shape_of: ShapeOf) -> Iterator[tuple[InputImage, list[Label]]]:
    """Each image, with any labels that a data set gives it."""
    if isinstance(photos, str | os.PathLike):
        yield from ((image, []) for image in _in_folder(Path(photos).expanduser().absolute(), place))
        return
    if is_one_photo(photos, shape_of):
        photos = [photos]
    if not (isinstance(photos, Iterable) or hasattr(photos, "__getitem__")):
        raise StudyError(f"{place}: give images, such as a folder, an array or a data set, not {photos!r}.")
    number = None
    for number, (image, labels) in enumerate(labelled_items(photos, place, lambda: len(shape_of() or PICTURE))):
        yield image if isinstance(image, InputImage) else _photo(image, number, place), labels
    if number is None:
        raise StudyError(f"{place}: there are no images.")


def is_one_photo(given: Any, shape_of: ShapeOf) -> bool:
    """An array that ends in 1, 3 or 4 has channels there: no batch of grey images is so narrow."""
    if _has_cells(given):
        return True
    if hasattr(given, "features"):  # a data set of Hugging Face has the shape of its table
        return False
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
    pixels = np.asarray(_channels_last(given))
    pixels = pixels.astype(np.uint8) if pixels.dtype == bool else pixels  # a mask
    pixels = pixels[..., None] if pixels.ndim == 2 else pixels
    if not 1 <= pixels.ndim <= 4 or pixels.dtype.kind not in "uif":
        raise StudyError(
            f"{place}: image {number} is {pixels.dtype} of the shape {pixels.shape}. Give images × height × width × "
            "channels, with the channels last."
        )
    # As floats, so that the same pixels are split the same way whatever their type.
    return InputImage(number, hashlib.sha256(pixels.astype(np.float32).tobytes()).hexdigest(), pixels)
