"""Refusing sets that would reach a model on different scales. It would tell them apart by that alone."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice, permutations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from robust_tcav.core.messages import StudyError
from robust_tcav.inputs.array_files import NIFTI_SUFFIXES, is_dicom, orientation_of
from robust_tcav.inputs.dicom import hounsfield_window
from robust_tcav.inputs.framing import Framing
from robust_tcav.inputs.photo import Photo
from robust_tcav.inputs.selection import Selection

SAMPLE = 8  # images of a set whose values are looked at
WIDE, TIMES_WIDER = 32, 20  # a span that no normalised set has, and how much less another must span to differ from it
FLAT = 16  # of 255 levels


class Extent(NamedTuple):
    """Of one set's values, as the model's scaling gets them."""

    title: str
    low: float
    high: float
    is_whole: bool  # so it may only be dark, however little it spans

    @property
    def span(self) -> float:
        return self.high - self.low


def require_consistent(sets: Mapping[str, list[Photo]], framing: Framing) -> None:
    """`sets` are by their title."""
    files = dict.fromkeys(photo.content for own in sets.values() for photo in own if isinstance(photo.content, Path))
    if not framing.orientation:
        volumes = (file for file in files if file.name.lower().endswith(NIFTI_SUFFIXES))
        cure = "Give the model the one that it was trained on, as in orientation: RAS."
        _require_same(volumes, lambda file: (code := orientation_of(file)) and f"the orientation {code}", cure)
    if not framing.value_range and (scans := [*filter(is_dicom, files)]):
        cure = "Give the model the Hounsfield units that it was trained on, as in value_range: [-160, 240]."
        _require_same(scans, hounsfield_window, cure)
        _require_contrast(sets, framing)
    extents = [_extent_of(title, photos[:SAMPLE], framing) for title, photos in sets.items() if photos]
    for one, other in permutations(extents, 2):
        if _are_on_two_scales(one, other):
            raise StudyError(
                f"The values of {one.title} run from {one.low:.3g} to {one.high:.3g}, but those of {other.title} from "
                f"{other.low:.3g} to {other.high:.3g}. Give every set on one scale: for images, pixels from 0 to 255, "
                "with the model's scaling as pixels or preprocess."
            )


def sets_of(selection: Selection, photo_of: Callable[[str, Path], Photo]) -> dict[str, list[Photo]]:
    """By title, without the sets that are edited copies of others. `photo_of` takes a digest and a file."""
    sets: dict[str, list[Photo]] = {}
    for role, name, _, _, photos in selection.photo_sets():
        title = "the negatives" if role in ("negative", "background", "spare") else f"“{name}”"
        title += " without its cue" if role == "without" else ""
        if not (photos.stamp or photos.covers):
            sets.setdefault(title, []).extend(photo_of(key, photos.folder / file) for key, file in photos.files.items())
    return sets


def sets_of_files(selection: Selection) -> dict[str, list[Photo]]:
    return sets_of(selection, lambda digest, file: Photo(file.name, digest, file))


def _require_same(files: Iterable[Path], describe: Callable[[Path], str | None], cure: str) -> None:
    first_with: dict[str, Path] = {}
    for file in files:
        with suppress(ValueError, OSError, EOFError):  # a damaged file is named when it is decoded
            if description := describe(file):
                first_with.setdefault(description, file)
        if len(first_with) > 1:
            one, other = (f"{file} has {description}" for description, file in first_with.items())
            raise StudyError(f"{one}, but {other}. {cure}")


def _require_contrast(sets: Mapping[str, list[Photo]], framing: Framing) -> None:
    """Scanners often keep 12 bits in a field of 16, and without a window the model would see them as black."""

    def spans() -> Iterator[float]:
        for photos in sets.values():
            scans = (photo for photo in photos if isinstance(photo.content, Path) and is_dicom(photo.content))
            yield from (float(np.ptp(photo.values(framing))) for photo in islice(scans, SAMPLE))

    if all(span < FLAT for span in spans()):
        raise StudyError(
            "The scans use only a small part of the range that their files give, so they would reach the model nearly "
            "blank. Give the model the values that it was trained on, as in value_range: [0, 4095]."
        )


def _extent_of(title: str, photos: list[Photo], framing: Framing) -> Extent:
    arrays = [photo.values(framing) for photo in photos if not photo.has_known_scale]
    if not arrays:
        return Extent(title, 0, 255, is_whole=True)
    low, high = min(float(each.min()) for each in arrays), max(float(each.max()) for each in arrays)
    return Extent(title, low, high, all(np.array_equal(each, each.round()) for each in arrays))


def _are_on_two_scales(one: Extent, other: Extent) -> bool:
    if one.is_whole or not one.span:
        return False
    is_much_narrower = other.span >= max(WIDE, TIMES_WIDER * one.span)
    runs_from_0_to_1 = 0 <= one.low < 0.02 and 0.9 < one.high <= 1
    return is_much_narrower or (runs_from_0_to_1 and other.low < -0.5)
