"""Refusing sets that would reach a model on different scales. It would tell them apart by that alone."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from robust_tcav.core.messages import StudyError
from robust_tcav.images.array_files import NIFTI_SUFFIXES, is_dicom, orientation_of
from robust_tcav.images.dicom import hounsfield_window
from robust_tcav.images.framing import Framing
from robust_tcav.images.image import ImageCollection, InputImage
from robust_tcav.images.selection import Selection

SAMPLE = 8  # images of a set whose values are looked at
WIDE, TIMES_WIDER = 32, 20  # a span that no normalised set has, and how much less another must span to differ from it
MOST_NORMALISED = 4  # a set without negative values that goes beyond this is only dark
DEEP = 1024  # values of more than 8 bits
FLAT = 16  # of 255 levels
Sets = Sequence[tuple[str, list[InputImage]]]  # each with its title


class Extent(NamedTuple):
    """Of one set's values, as the model's scaling gets them."""

    title: str
    low: float
    high: float
    is_whole: bool  # so it may only be dark, however little it spans
    is_bytes: bool

    @property
    def span(self) -> float:
        return self.high - self.low


def require_consistent(sets: Sets, framing: Framing) -> None:
    files = dict.fromkeys(photo.file for _, photos in sets for photo in photos if photo.file)
    if not framing.orientation:
        volumes = (file for file in files if file.name.lower().endswith(NIFTI_SUFFIXES))
        cure = "Give the model the one that it was trained on, as in orientation: RAS."
        _require_same(volumes, lambda file: (code := orientation_of(file)) and f"the orientation {code}", cure)
    if not framing.value_range and (scans := [*filter(is_dicom, files)]):
        cure = "Give the model the Hounsfield units that it was trained on, as in value_range: [-160, 240]."
        _require_same(scans, hounsfield_window, cure)
        _require_contrast(sets, framing)
    extents = [_extent_of(title, _sample(photos), framing) for title, photos in sets if photos]
    for one, other in permutations(extents, 2):
        if _are_on_two_scales(one, other):
            raise StudyError(
                f"The values of {one.title} run from {one.low:.3g} to {one.high:.3g}, but those of {other.title} from "
                f"{other.low:.3g} to {other.high:.3g}. Give every set on one scale: for images, pixels from 0 to 255, "
                "with the model's scaling as pixels or preprocess."
            )


def sets_of(selection: Selection, images: ImageCollection) -> Sets:
    """Without the sets that are edited copies of others."""
    sets = []
    for role, name, _, _, photos in selection.photo_sets():
        title = "some negatives" if role in ("negative", "background", "spare") else f"“{name}”"
        title += " without its cue" if role == "without" else ""
        if not (photos.addition or photos.covers):
            sets.append((title, [images[digest] for digest in photos.files]))
    return sets


def _sample(photos: list[InputImage]) -> list[InputImage]:
    return photos[:: math.ceil(len(photos) / SAMPLE) or 1]


def _require_same(files: Iterable[Path], describe: Callable[[Path], str | None], cure: str) -> None:
    first_with: dict[str, Path] = {}
    for file in files:
        with suppress(ValueError, OSError, EOFError):  # a damaged file is named when it is decoded
            if description := describe(file):
                first_with.setdefault(description, file)
        if len(first_with) > 1:
            one, other = (f"{file} has {description}" for description, file in first_with.items())
            raise StudyError(f"{one}, but {other}. {cure}")


def _require_contrast(sets: Sets, framing: Framing) -> None:
    """Scanners often keep 12 bits in a field of 16, and without a window the model would see them as black."""

    def spans() -> Iterator[float]:
        for _, photos in sets:
            scans = [photo for photo in photos if photo.file and is_dicom(photo.file)]
            for scan in _sample(scans):
                yield float(np.ptp(np.quantile(scan.values(framing), [0.01, 0.99])))  # without a bright marker

    if all(span < FLAT for span in spans()):
        raise StudyError(
            "The scans use only a small part of the range that their files give, so they would reach the model nearly "
            "blank. Give the model the values that it was trained on, as in value_range: [0, 4095]."
        )


def _extent_of(title: str, photos: list[InputImage], framing: Framing) -> Extent:
    arrays = [photo.values(framing) for photo in photos if not photo.has_known_scale]
    if not arrays:
        return Extent(title, 0, 255, is_whole=True, is_bytes=True)
    low = min(float(array.min()) for array in arrays)
    high = max(float(array.max()) for array in arrays)
    is_whole = all(np.array_equal(array, array.round()) for array in arrays)
    return Extent(title, low, high, is_whole, is_bytes=all(array.dtype == np.uint8 for array in arrays))


def _are_on_two_scales(one: Extent, other: Extent) -> bool:
    if one.is_bytes:
        return other.high >= DEEP
    if one.is_whole or not one.span or (one.low >= 0 and one.high > MOST_NORMALISED):
        return False
    is_much_narrower = other.span >= max(WIDE, TIMES_WIDER * one.span)
    runs_from_0_to_1 = 0 <= one.low < 0.02 and 0.9 < one.high <= 1
    return is_much_narrower or (runs_from_0_to_1 and other.low < -0.5)
