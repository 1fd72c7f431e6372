"""Pictures of three textures, with a class's name written underneath.

The textures fill the picture: small shapes at random places would average away in a flattened CAV.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

CLASSES = ("zebra", "tartan", "leopard")
SIZE = 48
CAPTION_HEIGHT = 12
NOISE = 20

Pixels = NDArray[np.uint8]


def draw(picture: str, caption: str, rng: np.random.Generator) -> Pixels:
    """`picture` is a class or 'any'; `caption` is a class, 'any', 'wrong' or 'none'."""
    if picture == "any":
        picture = str(rng.choice(CLASSES))
    if caption in ("any", "wrong"):
        caption = str(rng.choice([name for name in CLASSES if caption == "any" or name != picture]))
    dark, light = rng.uniform(30, 110, 3), rng.uniform(145, 225, 3)
    texture = np.where(_pattern(picture, rng)[..., None], dark, light)
    texture += rng.normal(0, NOISE, texture.shape)
    return np.concatenate([texture.clip(0, 255).astype(np.uint8), _caption(caption)])


def draw_labelled(
    count: int, wrong_captions: float | None, rng: np.random.Generator
) -> tuple[Pixels, NDArray[np.int64]]:
    """Pictures of all classes with their labels. A share has another class's name, or none has a caption."""
    labels = np.arange(count) % len(CLASSES)
    pictures = []
    for name in (CLASSES[label] for label in labels):
        caption = "none" if wrong_captions is None else "wrong" if rng.random() < wrong_captions else name
        pictures.append(draw(name, caption, rng))
    return np.stack(pictures), labels


def _pattern(picture: str, rng: np.random.Generator) -> NDArray[np.bool_]:
    y, x = np.mgrid[: SIZE - CAPTION_HEIGHT, :SIZE]
    angle, period = rng.uniform(-0.4, 0.4), rng.uniform(7, 11)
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
        # Pillow's own bitmap font looks the same on every machine.
        font, text = ImageFont.load_default_imagefont(), caption.upper()
        ImageDraw.Draw(band).text(((SIZE - font.getlength(text)) // 2, 0), text, "white", font)
    return np.asarray(band)
