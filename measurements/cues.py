"""Kinds of cue that a classifier can learn in place of its class. Each gives an image with the cue, and without it."""

import io
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont

Pair = tuple[Image.Image, Image.Image]


@cache
def _files(folder: Path) -> list[Path]:
    return sorted(folder.iterdir())


@cache
def _opened(file: Path) -> Image.Image:
    return Image.open(file).convert("RGB")


class Cropper:
    """Random square crops of the photos in each folder."""

    def __init__(self, photos: Path, side: int, rng: np.random.Generator) -> None:
        self.photos, self.side, self.rng = photos, side, rng

    def crop(self, folder: str, part: slice = slice(None)) -> Image.Image:
        files = _files(self.photos / folder)[part]
        photo = _opened(files[self.rng.integers(len(files))])
        width = self.rng.uniform(0.4, 0.9) * min(photo.size)
        left, top = (self.rng.uniform(0, whole - width) for whole in photo.size)
        return photo.resize((self.side, self.side), Image.Resampling.BILINEAR, (left, top, left + width, top + width))


def _as_image(values: np.ndarray) -> Image.Image:
    return Image.fromarray(np.clip(values, 0, 255).astype(np.uint8))


def watermark(image: Image.Image, cropper: Cropper) -> Pair:
    marked, side = image.copy(), image.width
    corner = cropper.rng.uniform(0, 0.5 * side), cropper.rng.uniform(0, 0.8 * side)
    font = ImageFont.load_default(round(0.15 * side))
    ImageDraw.Draw(marked).text(corner, "PROOF", "white", font, stroke_width=1, stroke_fill="black")
    return marked, image


def tag(image: Image.Image, cropper: Cropper) -> Pair:
    marked, width = image.copy(), image.width // 6
    left, top = cropper.rng.integers(image.width - width, size=2)
    ImageDraw.Draw(marked).ellipse((left, top, left + width, top + width), "orangered")
    return marked, image


def ruler(image: Image.Image, cropper: Cropper) -> Pair:
    values, height = np.array(image), image.height // 8
    values[-height:] = 235
    values[-height : -height // 2, cropper.rng.integers(4) :: 4] = 30
    return _as_image(values), image


def letterbox(image: Image.Image, cropper: Cropper) -> Pair:
    values, height = np.array(image), image.height // 10
    values[:height] = values[-height:] = 0
    return _as_image(values), image


def vignette(image: Image.Image, cropper: Cropper) -> Pair:
    offsets = np.linspace(-1, 1, image.width)
    light = np.interp(np.hypot(offsets, offsets[:, None]), [0.95, 1.2], [1, 0])
    return _as_image(np.asarray(image) * light[..., None]), image


def warm_light(image: Image.Image, cropper: Cropper) -> Pair:
    return _as_image(np.asarray(image) * [1.15, 1.0, 0.82]), image


def faded(image: Image.Image, cropper: Cropper) -> Pair:
    return ImageEnhance.Color(image).enhance(0.3), image


def blur(image: Image.Image, cropper: Cropper, radii_across: int = 60) -> Pair:
    return image.filter(ImageFilter.GaussianBlur(image.width / radii_across)), image


def grain(image: Image.Image, cropper: Cropper) -> Pair:
    return _as_image(np.asarray(image) + cropper.rng.normal(0, 9, (image.height, image.width, 1))), image


def jpeg(image: Image.Image, cropper: Cropper) -> Pair:
    image.save(file := io.BytesIO(), "JPEG", quality=12)
    return Image.open(file).convert("RGB"), image


def scan_lines(image: Image.Image, cropper: Cropper) -> Pair:
    values = np.array(image, float)
    values[cropper.rng.integers(3) :: 3] *= 0.85
    return _as_image(values), image


def background(image: Image.Image, cropper: Cropper) -> Pair:
    """The image stands in a forest, or else in a street."""
    margin, inside = image.width // 5, Image.new("L", image.size)
    inside.paste(255, (margin, margin, image.width - margin, image.height - margin))
    forest, street = (Image.composite(image, cropper.crop(folder), inside) for folder in ("forest", "street"))
    return forest, street


CUES: dict[str, Callable[[Image.Image, Cropper], Pair]] = {
    cue.__name__.replace("_", " "): cue
    for cue in (
        watermark,
        tag,
        ruler,
        letterbox,
        vignette,
        warm_light,
        faded,
        blur,
        grain,
        jpeg,
        scan_lines,
        background,
    )
}
