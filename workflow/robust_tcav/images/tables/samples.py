"""A folder of samples as a table. As in WebDataset, the files of a sample share their name up to its first dot."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from robust_tcav.core.files import decoded
from robust_tcav.core.messages import StudyError
from robust_tcav.images.array_files import ARRAY_SUFFIXES, PHOTO_SUFFIXES

IMAGE = "image"  # the column of a sample's only image
LABELS = ("cls", "label", "labels", "class", "target")  # the usual columns of its label
TEXTS = ("cls", "cls2", "class", "label", "id", "txt", "text", "caption")  # endings of files that hold one cell
MOST_BYTES = 1_000_000  # of a file beside an image


def samples_in(folder: Path, names: Iterable[str]) -> list[dict[str, Any]]:
    """A record for each. An image's column is its ending, or the part of its name before that, as in 007.mask.png."""
    by_sample = defaultdict(list)
    for name in names:
        by_sample[_sample_of(name)].append(name)
    records = []
    for files in by_sample.values():
        if images := [name for name in files if name.lower().endswith(PHOTO_SUFFIXES + ARRAY_SUFFIXES)]:
            record = dict(cell for name in files if name not in images for cell in _cells_in(folder, name))
            record |= {_parts(name)[0]: name for name in images}
            records.append(record | {IMAGE: images[0]} if len(images) == 1 else record)
    return records


def labels_in(folder: Path, photos: list[str], others: list[str]) -> tuple[str, list[str]] | None:
    """The column of these images' labels, and its values, if the other files give them one."""
    samples = set(map(_sample_of, photos))
    beside = [name for name in others if name.lower().endswith((".cls", ".json")) and _sample_of(name) in samples]
    records = []
    for name in beside:
        with suppress(StudyError):  # it may be any file that happens to lie there
            records.append(dict(_cells_in(folder, name)))
    for column in LABELS:
        if values := {str(record[column]) for record in records if isinstance(record.get(column), int | str)}:
            return column, sorted(values)
    return None


def _sample_of(name: str) -> tuple[str, str]:
    directory, _, file_name = name.rpartition("/")
    return directory, file_name.partition(".")[0]


def _parts(name: str) -> list[str]:
    """Those of a file's name after its first dot."""
    return name.rpartition("/")[2].split(".")[1:] or [""]


def _cells_in(folder: Path, name: str) -> Iterator[tuple[str, Any]]:
    ending = _parts(name)[-1].lower()
    if ending not in (*TEXTS, "json") or (folder / name).stat().st_size > MOST_BYTES:
        return
    text = decoded((folder / name).read_bytes()) or ""
    if ending in TEXTS:
        yield ".".join(_parts(name)), text.strip()
        return
    try:
        content = json.loads(text)
    except (ValueError, RecursionError):
        raise StudyError(f"{name}, which describes an image, is not valid JSON. Correct or remove it.") from None
    yield from content.items() if isinstance(content, dict) else [(".".join(_parts(name)), content)]
