"""Looking for concepts in images as they pass the network. Nothing of an image is kept but its rows."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from robust_tcav.backends.loaded import LoadedModel
from robust_tcav.core.messages import StudyError
from robust_tcav.images.arrays import with_usual_cells
from robust_tcav.images.image import InputImage
from robust_tcav.reliance.finder import Finder
from robust_tcav.store.extraction import prepared

NO_SUBFOLDER = "no subfolder"


class SearchRow(TypedDict):
    """One image, read by one concept's detector at one layer."""

    concept: str
    layer: str
    file: str
    sha256: str
    subset: str
    presence: float  # at its highest place
    shows: bool
    x: float  # of that place, as a share of the image's width
    y: float


def subfolder_of(name: str) -> str:
    first, is_nested, _ = name.partition("/")
    return first if is_nested else NO_SUBFOLDER


def search_rows(
    model: LoadedModel, finders: Sequence[Finder], photos: Sequence[tuple[InputImage, str]], unread: list[InputImage]
) -> Iterator[SearchRow]:
    """Each image comes with its subset. One that cannot be read joins `unread`, and the search goes on."""
    framing = model.framing
    size = model.batch_size()
    sizes: dict[int, tuple[int, int]] = {}

    def pixels(number: int) -> NDArray[Any]:
        photo = photos[number][0]
        with suppress(*(StudyError, OSError) if photo.file else ()):
            decoded = photo.pixels(framing)
            sizes[number] = photo.size
            return decoded
        return with_usual_cells(np.zeros(framing.shape, np.uint8), framing)

    layers = list(dict.fromkeys(finder.facts["layer"] for finder in finders))
    batches = [list(range(len(photos))[start : start + size]) for start in range(0, len(photos), size)]
    for batch, inputs in prepared(model, batches, pixels):
        activations = model.run(inputs, layers, np.empty((len(batch), 0), np.int32), "logit").activations
        readings = [finder.read(activations[finder.facts["layer"]]) for finder in finders]
        for place, number in enumerate(batch):
            photo, subset = photos[number]
            if number not in sizes:
                unread.append(photo)
                continue
            for finder, (presence, points) in zip(finders, readings, strict=True):
                x, y = framing.in_photo(points[place], sizes[number]) if presence[place] else (np.nan, np.nan)
                yield {
                    "concept": finder.facts["concept"],
                    "layer": finder.facts["layer"],
                    "file": str(photo.name),
                    "sha256": photo.digest,
                    "subset": subset,
                    "presence": presence[place],
                    "shows": presence[place] > finder.facts["threshold"],
                    "x": x,
                    "y": y,
                }
