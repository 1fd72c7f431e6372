"""Pass the photos that the store lacks through the network, each once."""

import itertools
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from robust_tcav.files import read_json, write_json
from robust_tcav.images.decoding import decode
from robust_tcav.images.noise import noise_pixels
from robust_tcav.images.selection import Selection
from robust_tcav.messages import counted, progress
from robust_tcav.models.extraction import Extraction
from robust_tcav.models.needs import Needs, Order
from robust_tcav.models.request import ModelRequest
from robust_tcav.store import PackWriter

if TYPE_CHECKING:
    from robust_tcav.network.probe import Network

BATCH_SIZE = 16


def run(output: Path, request: ModelRequest, selection_file: Path, order: Order) -> None:
    selection = Selection.model_validate(read_json(selection_file))
    model = request.resolve()
    needs = order.needs(selection, model)
    if missing := needs.missing():
        network = request.network()
        if network.card != model.card:  # a hub now serves other weights, or Keras was upgraded
            model = request.resolve()
            needs = order.needs(selection, model)
            missing = needs.missing()
        _extract(network, request.name, needs, missing, selection.paths())
    stored = len(needs.labels_of) - len(missing)
    progress.info(
        "%s: the network saw %s; %s came from the store", request.name, counted(len(missing), "photo"), stored
    )
    write_json(output, Extraction(**dict(model), selection=selection, store=needs.store.folder, packs=needs.packs()))


def _extract(network: "Network", name: str, needs: Needs, photos: list[str], paths: Mapping[str, Path]) -> None:
    done, next_line = 0, time.monotonic() + 5
    with PackWriter() as writer:
        for batch, inputs in _prepared(network, _batches(photos, needs), paths):
            labels = np.array([needs.labels_of[photo] for photo in batch], np.int32)
            result = network.run(inputs, needs.layers, labels, needs.target)
            arrays = [by_layer[layer] for by_layer in (result.activations, *result.gradients) for layer in needs.layers]
            arrays += [] if result.logits is None else [result.logits]
            for row, photo in enumerate(batch):
                for shelf, values in zip(needs.shelves(photo), arrays, strict=True):
                    writer.add(shelf, photo, values[row])
            writer.flush_if_full()
            done += len(batch)
            if time.monotonic() > next_line:
                progress.info("%s: %s of %s photos", name, done, len(photos))
                next_line = time.monotonic() + 10


def _batches(photos: list[str], needs: Needs) -> list[list[str]]:
    """Photos in one batch need the same number of backward passes."""
    groups = defaultdict(list)
    for photo in photos:
        groups[len(needs.labels_of[photo])].append(photo)
    return [
        group[start : start + BATCH_SIZE] for group in groups.values() for start in range(0, len(group), BATCH_SIZE)
    ]


def _prepared(
    network: "Network", batches: Sequence[list[str]], paths: Mapping[str, Path]
) -> Iterator[tuple[list[str], NDArray[np.float32]]]:
    """Each batch with its inputs. The next one is decoded while the network runs."""

    def pixels(photo: str) -> NDArray[np.uint8]:
        return decode(paths[photo], photo, network.framing) if photo in paths else noise_pixels(photo, network.framing)

    def prepare(batch: list[str]) -> tuple[list[str], NDArray[np.float32]]:
        return batch, network.preprocess(np.stack([pixels(photo) for photo in batch]))

    with ThreadPoolExecutor(1) as decoder:
        futures = itertools.chain((decoder.submit(prepare, batch) for batch in batches), [None])
        for current, _started_next in itertools.pairwise(futures):
            if current is not None:
                yield current.result()
