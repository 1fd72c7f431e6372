"""Search one part of a large set of images with one model."""

from functools import partial
from pathlib import Path

from robust_tcav.core.files import write_json
from robust_tcav.core.messages import OngoingCount
from robust_tcav.discovery.search.rows import SearchRow, search_rows
from robust_tcav.images.image import InputImage
from robust_tcav.reliance.concept_detectors import FittedDetectors
from robust_tcav.reliance.finder import SoughtConcept
from robust_tcav.store.detector_files import load_at_layer
from robust_tcav.store.network_files import NetworkFiles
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
    """A concept comes with its file of detectors, and an image is its name within `folder`, digest and subset."""
    model = network.load(model_key)
    finders = [
        finder
        for file, concept in concepts
        for finder in concept.finders(Store(store), partial(load_at_layer, FittedDetectors, file))
    ]
    searched = [
        (InputImage(name, digest, folder / name, cells.get(digest, {})), subset) for name, digest, subset in photos
    ]
    unread: list[InputImage] = []
    rows: list[SearchRow] = []
    count = OngoingCount()
    for row in search_rows(model, finders, searched, unread):
        rows.append(row)
        count.show(f"{network.request.name}: searched {len(rows) // len(finders):,} of {len(photos):,} images")
    unread_photos = [(photo.name, photo.digest) for photo in unread]
    write_json(output, {"facts": [finder.facts for finder in finders], "rows": rows, "unread": unread_photos})
