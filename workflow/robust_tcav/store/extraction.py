"""Passing the images that the store lacks through the network, each once."""

import itertools
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from robust_tcav.backends.loaded import LoadedModel
from robust_tcav.backends.request import ModelRequest, ResolvedModel
from robust_tcav.core.blocks import Pixels, Values
from robust_tcav.core.messages import OngoingCount, counted, progress
from robust_tcav.images.consistency import require_consistent, sets_of
from robust_tcav.images.near_duplicates import thumbnail
from robust_tcav.images.noise import noise_pixels
from robust_tcav.images.selection import Selection
from robust_tcav.store.packs import PackWriter, Store
from robust_tcav.store.required_rows import ExtractionSettings, RequiredRows
from robust_tcav.store.rounding import EXACT
from robust_tcav.store.space import require_space

PixelsOf = Callable[[str], NDArray[Any]]  # of the image with this digest
Key = TypeVar("Key")


def fill_store(
    request: ModelRequest, selection: Selection, settings: ExtractionSettings, shard: int = 0, shards: int = 1
) -> tuple[ResolvedModel, RequiredRows]:
    """A shard takes every `shards`-th image, so that each has its part of the class images, which cost more."""

    def share_of(rows: RequiredRows) -> RequiredRows:
        return replace(rows, labels_of=dict(itertools.islice(rows.labels_of.items(), shard, None, shards)))

    def pixels(photo: str) -> Pixels:
        framing = model.info.framing
        if photo not in images:
            return noise_pixels(photo, framing)
        decoded = images.pixels(photo, framing)
        thumbnails[photo] = thumbnail(decoded, framing)
        return decoded

    thumbnails: dict[str, Values] = {}
    title = f"{request.name}, part {shard + 1} of {shards}" if shards > 1 else request.name
    model = request.resolve()
    images = selection.images()
    if shard == 0:  # it reads the headers of all scans, not only those of this shard
        require_consistent(sets_of(selection, images), model.info.framing)
    rows = settings.required_rows(selection, model)
    if share_of(rows).missing() and request.load().info != model.info:  # its library has changed
        model = request.resolve()
        rows = settings.required_rows(selection, model)
    for row_store in rows.all_row_stores():
        row_store.mend()
    if missing := (share := share_of(rows)).missing():
        require_space(sum(rows.missing_bytes(model).values()), settings.stores)
        start = time.monotonic()
        extract(request.load(), title, share, pixels, settings.batch_size)
        print(f"the batches took {time.monotonic() - start:.1f} s")  # for the log
    row_store = rows.store.thumbnails()
    row_store.mend()
    if lacking := [photo for photo in share.labels_of if photo in images and photo not in row_store.index]:
        for photo in (photo for photo in lacking if photo not in thumbnails):  # its activations were stored before
            pixels(photo)
        row_store.add(lacking, np.stack([thumbnails[photo] for photo in lacking]))
    seen = counted(len(missing), "image")
    stored = len(share.labels_of) - len(missing)
    progress.info("%s: the network saw %s; %s came from the store", title, seen, f"{stored:,}")
    return model, rows


def leave_out_absent(selection: Selection, model: ResolvedModel, store: Store) -> None:
    """A segmentation has no output for a class in an image where it predicts no pixel of it."""
    for name, photos in [*selection.classes.items()] if model.info.head == "segmentation" else ():
        logits = store.logits().rows(list(photos.files))[:, :][:, model.labels[name]]
        selection.leave_out(name, [*itertools.compress(photos.files, np.isnan(logits))])


def extract(model: LoadedModel, name: str, rows: RequiredRows, pixels: PixelsOf, batch_size: int | None = None) -> None:
    """Put the missing rows in their store."""
    batches = _batches(rows, batch_size or model.batch_size())
    done, total = 0, sum(map(len, batches))
    count = OngoingCount()
    with PackWriter() as writer:
        for batch, inputs in prepared(model, batches, pixels):
            labels = np.array([rows.labels_of[photo] for photo in batch], np.int32)
            result = model.run(inputs, rows.layers, labels, rows.target, rows.needs_logits(batch[0]))
            arrays = [by_layer[layer] for by_layer in (result.activations, *result.gradients) for layer in rows.layers]
            arrays += [] if result.logits is None else [result.logits]
            for row, photo in enumerate(batch):
                for row_store, values in zip(rows.row_stores(photo), arrays, strict=True):
                    writer.add(row_store, photo, values[row], EXACT if values is result.logits else rows.bits)
            writer.flush_if_full()
            done += len(batch)
            count.show(f"{name}: {done:,} of {total:,} images")


def _batches(rows: RequiredRows, size: int) -> list[list[str]]:
    """Images in one batch go equally far, and need the same number of backward passes."""
    groups = defaultdict(list)
    for photo in rows.missing():
        groups[len(rows.labels_of[photo]), rows.needs_logits(photo)].append(photo)
    return [group[start : start + size] for group in groups.values() for start in range(0, len(group), size)]


def prepared(
    model: LoadedModel, batches: list[list[Key]], pixels: Callable[[Key], NDArray[Any]]
) -> Iterator[tuple[list[Key], Values]]:
    """Each batch with its inputs. The next one is decoded while the network runs: on all cores, if that is on a GPU."""

    def prepare(batch: list[Key]) -> tuple[list[Key], Values]:
        # The user's preprocessing stays on one thread, since it may not be safe on several.
        return batch, model.preprocess(np.stack([*decoders.map(pixels, batch)]))

    cores = int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1)
    with ThreadPoolExecutor(cores if model.network.uses_gpu() else 1) as decoders, ThreadPoolExecutor(1) as preparer:
        futures = itertools.chain((preparer.submit(prepare, batch) for batch in batches), [None])
        for current, _started_next in itertools.pairwise(futures):
            if current is not None:
                yield current.result()
