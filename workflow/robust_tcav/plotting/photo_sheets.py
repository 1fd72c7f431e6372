"""The layout for figures made of pictures: titled blocks of labelled rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image

from robust_tcav.plotting.panels import BLOCK_TITLE, LEAST_WIDTH, TEXT_LINE, blank_figure, titled_figure
from robust_tcav.plotting.theme import DPI, INK, wrapped

MOST_CELLS = 400  # more would not be looked at, and would make the report too large to mail
MOST_ACROSS = 8
# In inches, or else in characters.
SIDE, GAP, LABELS, CAPTION_LINE = 1.15, 0.08, 1.7, 0.135
LABEL_WIDTH, CAPTION_WIDTH = 20, 20
TEXT: dict[str, Any] = {"va": "top", "size": 8, "color": INK}


@dataclass(frozen=True)
class Cell:
    """A picture, perhaps under a map whose colours run from 0 to `top`."""

    picture: Path | None
    lines: Sequence[str] = ()
    map: Path | None = None
    top: float = 1
    opacity: float = 1

    def pixels(self) -> NDArray[np.uint8]:
        assert self.picture
        with Image.open(self.picture) as file:
            image = file.convert("RGB")
        zoom = SIDE * DPI / max(image.size)
        size = (max(1, round(image.width * zoom)), max(1, round(image.height * zoom)))
        image = image.resize(size, Image.Resampling.NEAREST if zoom >= 2 else Image.Resampling.LANCZOS)
        if self.map:
            values = Image.fromarray(np.load(self.map) / np.float32(self.top or 1))
            colours = mpl.colormaps["inferno"](np.asarray(values.resize(size, Image.Resampling.BILINEAR)), bytes=True)
            image = Image.blend(image.convert("L").convert("RGB"), Image.fromarray(colours[..., :3]), self.opacity)
        return np.asarray(image)


@dataclass
class Block:
    title: str
    rows: list[tuple[str, list[Cell]]] = field(default_factory=list)  # each with its label


def draw_sheet(blocks: Iterable[Block], count: int) -> Figure:
    """`count` is the number of blocks, of which only the first may be drawn."""
    kept = _first_cells(blocks)
    if not kept:
        return blank_figure()
    across = min(MOST_ACROSS, max(len(cells) for block in kept for _, cells in block.rows))
    width, top = max(LEAST_WIDTH, LABELS + across * (SIDE + GAP) + 0.1), 0.05
    titles, texts, pictures = [], list[tuple[float, float, str, dict[str, Any]]](), []
    for block in kept:
        titles.append((top + 0.08, title := wrapped(block.title, int(width * 9))))
        top += BLOCK_TITLE + TEXT_LINE * title.count("\n")
        for label, cells in block.rows:
            texts.append((LABELS - GAP, top + SIDE / 2, wrapped(label, LABEL_WIDTH), {"ha": "right", "va": "center"}))
            for line in (cells[start : start + across] for start in range(0, len(cells), across)):
                for place, cell in enumerate(line):
                    left, caption = LABELS + place * (SIDE + GAP), "\n".join(map(_shortened, cell.lines))
                    texts.append((left + SIDE / 2, top + SIDE + 0.03, caption, {"ha": "center", "size": 7}))
                    pictures += [(left, top, cell.pixels())] if cell.picture else []
                top += SIDE + GAP + CAPTION_LINE * max(len(cell.lines) for cell in line)
    if count > len(kept):
        titles.append((top + 0.08, f"{count - len(kept)} more are in the table. Narrow the experiment to draw them."))
        top += BLOCK_TITLE
    figure = titled_figure(width, top + 0.05, [], titles)
    axes = figure.add_axes((0, 0, 1, 1), frameon=False, xticks=[], yticks=[])
    for left, upper, pixels in pictures:
        down, wide = np.array(pixels.shape[:2]) / max(pixels.shape[:2]) * SIDE
        left += (SIDE - wide) / 2
        axes.imshow(pixels, extent=(left, left + wide, upper + SIDE, upper + SIDE - down), aspect="auto")
    axes.set(xlim=(0, width), ylim=(top + 0.05, 0))
    for x, y, text, style in texts:
        figure.text(x / width, 1 - y / (top + 0.05), text, TEXT | style)
    return figure


def with_titles(table: pd.DataFrame, layout: str) -> pd.DataFrame:
    """The table with a `title` over its columns, which also names the method where there are several."""
    layout += " (method {method})" if "method" in table and table["method"].nunique() > 1 else ""
    keys = [column for column in table if f"{{{column}}}" in layout]
    distinct = table[keys].drop_duplicates()
    return table.merge(distinct.assign(title=[layout.format_map(row) for row in distinct.to_dict("records")]))


def _first_cells(blocks: Iterable[Block]) -> list[Block]:
    kept, cells = list[Block](), 0
    for block in blocks:
        cells += sum(len(row) for _, row in block.rows)
        if kept and cells > MOST_CELLS:
            break
        shown = sum(total <= MOST_CELLS for total in accumulate(len(row) for _, row in block.rows)) or 1
        if shown < len(block.rows):
            block = Block(f"{block.title}: the first {shown} of {len(block.rows)} rows", block.rows[:shown])
        kept.append(block)
    return kept


def _shortened(line: str) -> str:
    return line if len(line) <= CAPTION_WIDTH else f"…{line[1 - CAPTION_WIDTH :]}"
