"""Put whatever one model's store still lacks in it, and write the manifest."""

from pathlib import Path

from robust_tcav.backends.request import ModelRequest
from robust_tcav.core.files import read_json, write_json
from robust_tcav.images.near_duplicates import group_near_duplicates
from robust_tcav.images.selection import Selection
from robust_tcav.store.extraction import fill_store, leave_out_absent
from robust_tcav.store.required_rows import ExtractionSettings, Manifest


def run(output: Path, request: ModelRequest, selection_file: Path, settings: ExtractionSettings) -> None:
    selection = Selection.model_validate(read_json(selection_file))
    model, rows = fill_store(request, selection, settings)
    leave_out_absent(selection, model, rows.store)
    group_near_duplicates(selection, lambda photos: rows.store.thumbnails().rows(photos)[:, :])
    write_json(output, Manifest(**dict(model), selection=selection, store=rows.store.folder, packs=rows.packs()))
