"""Images as part of the page itself, within a size that can be mailed."""

import base64
import io
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from robust_tcav.report.catalogue import FIGURES

FIGURE_BYTES = 7_000_000  # all together
MOST_HEIGHT = 8000  # pixels: nobody scrolls through more
PIXELS_PER_CSS_PIXEL = 1.2


@dataclass(frozen=True)
class InlineFigure:
    source: str
    width: int
    share: float  # of its height, from the top


def data_address(image: Image.Image, kind: str = "webp") -> str:
    image.save(content := io.BytesIO(), kind, quality=85, method=2)
    return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"


def inline_figures(paths: Mapping[str, Path]) -> dict[str, InlineFigure]:
    """Each gets an equal part of the bytes that the smaller ones leave, and loses its bottom if it needs more."""
    with ThreadPoolExecutor(4) as workers:
        figures = dict(zip(paths, workers.map(_inline, paths, paths.values()), strict=True))
    left = FIGURE_BYTES
    for done, name in enumerate(sorted(figures, key=lambda name: len(figures[name].source))):
        allowed = left / (len(figures) - done)
        while (size := len(figures[name].source)) > allowed:
            figures[name] = _inline(name, paths[name], 0.95 * figures[name].share * allowed / size)
        left -= size
    return figures


def _inline(name: str, path: Path, share: float = 1) -> InlineFigure:
    with Image.open(path) as file:
        height = max(1, min(MOST_HEIGHT, int(share * file.height)))
        image = file.crop((0, 0, file.width, height)).convert("RGB")
        whole = file.height
    if height < whole:
        blank = np.flatnonzero((np.asarray(image) == 255).all(axis=(1, 2)))
        image = image.crop((0, 0, image.width, int(max(blank[blank > height / 2], default=height))))
    # With a palette, a plot is smaller than as WebP, and stays sharp.
    source = data_address(image) if FIGURES[name].has_photos else data_address(_with_palette(image), "png")
    return InlineFigure(source, round(image.width / PIXELS_PER_CSS_PIXEL), image.height / whole)


def _with_palette(image: Image.Image) -> Image.Image:
    """The quick method averages similar colours, which would leave the background just off white."""
    reduced = image.quantize(method=Image.Quantize.FASTOCTREE)
    colours = np.reshape(reduced.getpalette() or [], (-1, 3))
    reduced.putpalette(np.where((colours > 250).all(axis=1, keepdims=True), 255, colours).astype(np.uint8).tobytes())
    return reduced
