"""Put whatever one model's store still lacks in it, and write the receipt."""

from pathlib import Path

from robust_tcav.extracting import fill_store
from robust_tcav.files import read_json, write_json
from robust_tcav.images.selection import Selection
from robust_tcav.models.extraction import Extraction
from robust_tcav.models.needs import Order
from robust_tcav.models.request import ModelRequest


def run(output: Path, request: ModelRequest, selection_file: Path, order: Order) -> None:
    selection = Selection.model_validate(read_json(selection_file))
    model, needs = fill_store(request, selection, order)
    write_json(output, Extraction(**dict(model), selection=selection, store=needs.store.folder, packs=needs.packs()))
