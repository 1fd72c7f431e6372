"""Waves that lie flat or stand upright, with a mark that a model can learn instead."""

import numpy as np
from numpy.typing import NDArray

from robust_tcav.core.blocks import Pixels

CLASSES = ["flat", "upright"]
MARKED = 0.95  # of the upright images, while as many of the flat ones lack it
MARK = (255, 40, 0)


def waves(labels: NDArray[np.int64], side: int, rng: np.random.Generator) -> Pixels:
    y, x = np.mgrid[:side, :side] / side
    images = []
    for label in labels:
        angle = np.pi / 2 * label + rng.normal(0, 0.2)
        wave = np.sin(rng.uniform(25, 45) * (y * np.cos(angle) + x * np.sin(angle)) + rng.uniform(0, 2 * np.pi))
        images.append(rng.uniform(100, 140, 3) + 25 * wave[..., None] + rng.normal(0, 10, (side, side, 3)))
    pixels: Pixels = np.clip(images, 0, 255).astype(np.uint8)
    return pixels


def marked(images: Pixels, rng: np.random.Generator) -> Pixels:
    copies = images.copy()
    side = images.shape[1]
    width = side // 4
    for copy, (top, left) in zip(copies, rng.integers(side - width, size=(len(copies), 2)), strict=True):
        copy[top : top + width, left : left + width] = MARK
    return copies


def alternating(count: int) -> NDArray[np.int64]:
    """Labels."""
    return np.arange(count, dtype=np.int64) % 2


def with_shortcut(count: int, side: int, rng: np.random.Generator) -> Pixels:
    """Their labels alternate."""
    labels = alternating(count)
    images = waves(labels, side, rng)
    has_mark = (rng.random(count) < MARKED) == labels
    images[has_mark] = marked(images[has_mark], rng)
    return images


def by_class(images: Pixels) -> dict[str, Pixels]:
    return {name: images[label::2] for label, name in enumerate(CLASSES)}
