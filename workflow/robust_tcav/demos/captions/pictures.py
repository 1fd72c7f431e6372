"""Pictures of three textures, with a class's name written underneath.

The textures fill the picture, since small shapes at random places would average away in a flattened CAV. They are
faint and noisy beside the caption, so that a network which may trust the caption has no reason to learn them.
"""

from functools import cache
from itertools import product

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from robust_tcav.core.blocks import Pixels

CLASSES = ("zebra", "tartan", "leopard")
SIZE = 48
CAPTION_HEIGHT = 12
LETTER_WIDTH = 6
CONTRAST = 55
NOISE = 20


def draw_set(picture: str, caption: str, count: int, rng: np.random.Generator) -> Pixels:
    """`picture` is a class or 'any'; `caption` is a class, 'any', 'wrong' or 'none'.

    What is left open takes its values in turn, so that a concept does not lean to the other cue by chance.
    """
    pictures = CLASSES if picture == "any" else [picture]
    captions = CLASSES if caption in ("any", "wrong") else [caption]
    pairs = [pair for pair in product(pictures, captions) if caption != "wrong" or pair[0] != pair[1]]
    return np.stack([_draw(*pairs[number % len(pairs)], rng) for number in range(count)])


def draw_labelled(
    count: int, wrong_captions: float | None, rng: np.random.Generator
) -> tuple[Pixels, NDArray[np.int64]]:
    """Pictures of all classes with their labels. A share has another class's name, or none has a caption."""
    labels = np.arange(count) % len(CLASSES)
    shifts = np.where(rng.random(count) < (wrong_captions or 0), rng.integers(1, len(CLASSES), count), 0)
    captions = ["none" if wrong_captions is None else CLASSES[index] for index in (labels + shifts) % len(CLASSES)]
    return np.stack([_draw(CLASSES[label], text, rng) for label, text in zip(labels, captions, strict=True)]), labels


def _draw(picture: str, caption: str, rng: np.random.Generator) -> Pixels:
    pattern = _pattern(picture, rng)[..., None]
    # Centred, so that brightness does not give the class away.
    texture = rng.uniform(80, 175, 3) - CONTRAST * (pattern - pattern.mean())
    texture += rng.normal(0, NOISE, texture.shape)
    return np.concatenate([texture.clip(0, 255).astype(np.uint8), _caption(caption)])


def _pattern(picture: str, rng: np.random.Generator) -> NDArray[np.bool_]:
    y, x = np.mgrid[: SIZE - CAPTION_HEIGHT, :SIZE]
    angle = rng.uniform(0, np.pi)
    period = rng.uniform(7, 11)
    across = np.sin(2 * np.pi * ((x * np.cos(angle) + y * np.sin(angle)) / period + rng.random()))
    down = np.sin(2 * np.pi * ((y * np.cos(angle) - x * np.sin(angle)) / period + rng.random()))
    patterns: dict[str, NDArray[np.bool_]] = {
        "zebra": across > 0,
        "tartan": across * down > 0,
        "leopard": across + down > 1,
    }
    return patterns[picture]


@cache
def _caption(caption: str) -> Pixels:
    band = Image.new("RGB", (SIZE, CAPTION_HEIGHT), "black")
    if caption != "none":
        # Pillow's own bitmap font looks the same on every machine. It clips a first letter, hence the space.
        left = (SIZE - LETTER_WIDTH * len(caption)) // 2 - LETTER_WIDTH
        ImageDraw.Draw(band).text((left, 0), f" {caption.upper()}", "white", ImageFont.load_default_imagefont())
    return np.asarray(band)
