"""Search one part of a large set of photos with one model."""

import time
from functools import partial
from pathlib import Path

from robust_tcav.backends.network_files import NetworkFiles
from robust_tcav.core.files import write_json
from robust_tcav.core.messages import ongoing
from robust_tcav.inputs.photo import Photo
from robust_tcav.stages.fit_detectors import FittedDetectors
from robust_tcav.stages.searching import SoughtConcept, search_rows
from robust_tcav.store.detector_files import load_at_layer
from robust_tcav.store.packs import Store


def run(
    output: Path,
    store: Path,
    model_key: str,
    concepts: list[tuple[Path, SoughtConcept]],
    photos: list[tuple[str, str, str]],
    network: NetworkFiles,
    folder: Path,
    cells: dict[str, dict[str, float]],
) -> None:
    """A concept comes with its file of detectors, and a photo is its name within `folder`, digest and subset."""
    model, unread, rows, next_line = network.load(model_key), list[Photo](), [], time.monotonic() + 10
    finders = [
        finder
        for file, concept in concepts
        for finder in concept.finders(Store(store), partial(load_at_layer, FittedDetectors, file), model.framing)
    ]
    searched = [(Photo(name, digest, folder / name, cells.get(digest, {})), subset) for name, digest, subset in photos]
    for row in search_rows(model, finders, searched, unread):
        rows.append(row)
        if time.monotonic() > next_line:
            ongoing(f"{network.request.name}: searched {len(rows) // len(finders):,} of {len(photos):,} photos")
            next_line = time.monotonic() + 10
    unread_photos = [(photo.name, photo.digest) for photo in unread]
    write_json(output, {"facts": [each.facts for each in finders], "rows": rows, "unread": unread_photos})
