"""Passing the photos that the store lacks through the network, each once."""

import itertools
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from robust_tcav.images.decoding import decode
from robust_tcav.images.noise import noise_pixels
from robust_tcav.images.selection import Selection
from robust_tcav.messages import counted, progress
from robust_tcav.models.needs import Needs, Order
from robust_tcav.models.request import ModelRequest, ResolvedModel
from robust_tcav.models.space import require_space
from robust_tcav.store import PackWriter

if TYPE_CHECKING:
    from robust_tcav.network.probe import Network


def fill_store(
    request: ModelRequest, selection: Selection, order: Order, shard: int = 0, shards: int = 1
) -> tuple[ResolvedModel, Needs]:
    """A shard takes every `shards`-th photo, so that each has its part of the class photos, which cost more."""

    def share_of(needs: Needs) -> Needs:
        return replace(needs, labels_of=dict(itertools.islice(needs.labels_of.items(), shard, None, shards)))

    title = f"{request.name}, part {shard + 1} of {shards}" if shards > 1 else request.name
    model = request.resolve()
    needs = order.needs(selection, model)
    if share_of(needs).missing() and request.network().card != model.card:  # a hub now serves other weights
        model = request.resolve()
        needs = order.needs(selection, model)
    if missing := (share := share_of(needs)).missing():
        require_space(sum(needs.missing_bytes(model).values()), order.stores)
        network = request.network()
        batches = _batches(missing, share, order.batch_size or network.batch_size())
        start = time.monotonic()
        _extract(network, title, share, batches, selection.paths())
        print(f"{len(batches)} batches took {time.monotonic() - start:.1f} s")  # for the log
    stored = len(share.labels_of) - len(missing)
    progress.info(
        "%s: the network saw %s; %s came from the store", title, counted(len(missing), "photo"), f"{stored:,}"
    )
    return model, needs


def _extract(network: "Network", name: str, needs: Needs, batches: list[list[str]], paths: Mapping[str, Path]) -> None:
    done, total, next_line = 0, sum(map(len, batches)), time.monotonic() + 5
    with PackWriter() as writer:
        for batch, inputs in _prepared(network, batches, paths):
            labels = np.array([needs.labels_of[photo] for photo in batch], np.int32)
            result = network.run(inputs, needs.layers, labels, needs.target, needs.needs_logits(batch[0]))
            arrays = [by_layer[layer] for by_layer in (result.activations, *result.gradients) for layer in needs.layers]
            arrays += [] if result.logits is None else [result.logits]
            for row, photo in enumerate(batch):
                for shelf, values in zip(needs.shelves(photo), arrays, strict=True):
                    writer.add(shelf, photo, values[row])
            writer.flush_if_full()
            done += len(batch)
            if time.monotonic() > next_line:
                progress.info("%s: %s of %s photos", name, done, total)
                next_line = time.monotonic() + 10


def _batches(photos: list[str], needs: Needs, size: int) -> list[list[str]]:
    """Photos in one batch go equally far, and need the same number of backward passes."""
    groups = defaultdict(list)
    for photo in photos:
        groups[len(needs.labels_of[photo]), needs.needs_logits(photo)].append(photo)
    return [group[start : start + size] for group in groups.values() for start in range(0, len(group), size)]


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
