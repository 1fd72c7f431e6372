"""The time that extraction takes from JPEG files to the store, beside a loop that only decodes and runs them."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

import robust_tcav
from robust_tcav.backends.torch.reference import LAYERS, bare_loop_seconds, random_network
from robust_tcav.cli.gpu_check.pictures import alternating, waves
from robust_tcav.core.blocks import Pixels
from robust_tcav.store.extraction import extract
from robust_tcav.store.packs import Store
from robust_tcav.store.required_rows import RequiredRows

SIDE, WIDTH = 224, 64
DIFFERENT = 16  # files, which are read over and over


class Seconds(NamedTuple):
    extraction: float
    bare_loop: float


def time_extraction(device: str, count: int, folder: Path) -> Seconds:
    """Of ResNet-18. Each side first runs one batch, since a GPU's first is slow."""
    labels = alternating(DIFFERENT)
    images = waves(labels, SIDE, np.random.default_rng(0))
    files = [folder / f"{number}.jpg" for number in range(DIFFERENT)]
    for image, file in zip(images, files, strict=True):
        Image.fromarray(image).save(file)
    network = random_network(WIDTH, images, labels, seed=0)
    model = robust_tcav.Model(network, size=SIDE, pixels=(0, 1), device=device).loaded
    size = model.batch_size()

    def decoded(number: str) -> Pixels:
        with Image.open(files[int(number) % DIFFERENT]) as image:
            return np.asarray(image)

    def extraction_seconds(numbers: Sequence[str], store: str) -> float:
        rows = RequiredRows(Store(folder / store), LAYERS, {number: [] for number in numbers}, "logit")
        start = time.perf_counter()
        extract(model, "timing", rows, decoded)
        return time.perf_counter() - start

    def batches(numbers: Sequence[str]) -> Iterator[Pixels]:
        for start in range(0, len(numbers), size):
            yield np.stack([decoded(number) for number in numbers[start : start + size]])

    numbers = [*map(str, range(count))]
    extraction_seconds(numbers[:size], "first")
    ours = extraction_seconds(numbers, "store")
    bare_loop_seconds(network, batches(numbers[:size]), device)
    return Seconds(ours, bare_loop_seconds(network, batches(numbers), device))
