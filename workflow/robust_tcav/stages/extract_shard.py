"""Extract one part of a large study's photos, into packs of its own."""

from pathlib import Path

from robust_tcav.extracting import fill_store
from robust_tcav.files import read_json, write_json
from robust_tcav.images.selection import Selection
from robust_tcav.models.needs import Order
from robust_tcav.models.request import ModelRequest


def run(output: Path, request: ModelRequest, selection_file: Path, order: Order, shard: int, shards: int) -> None:
    _, needs = fill_store(request, Selection.model_validate(read_json(selection_file)), order, shard, shards)
    write_json(output, {"store": needs.store.folder})
