"""Extract one part of a large study's images, into packs of its own."""

from pathlib import Path

from robust_tcav.backends.request import ModelRequest
from robust_tcav.core.files import read_json, write_json
from robust_tcav.images.selection import Selection
from robust_tcav.store.extraction import fill_store
from robust_tcav.store.required_rows import ExtractionSettings


def run(
    output: Path, request: ModelRequest, selection_file: Path, settings: ExtractionSettings, shard: int, shards: int
) -> None:
    _, rows = fill_store(request, Selection.model_validate(read_json(selection_file)), settings, shard, shards)
    write_json(output, {"store": rows.store.folder})
