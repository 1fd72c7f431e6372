"""The layout for figures made of pictures: titled blocks of labelled rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
from PIL import Image

from robust_tcav.core.blocks import Pixels, Values
from robust_tcav.images.decoding import as_image
from robust_tcav.plotting.page import NotebookFigure, Page, blank_figure, in_lines
from robust_tcav.plotting.theme import DPI, wrapped

MOST_CELLS = 240  # more would not be looked at, and would make the report too large to mail
MOST_ACROSS = 8
# In inches, or else in characters.
SIDE, GAP, LABELS, CAPTION_LINE = 1.15, 0.08, 1.7, 0.135
LABEL_WIDTH, CAPTION_WIDTH = 20, 20


@dataclass(frozen=True)
class Cell:
    """A picture, perhaps under a map whose colours run from 0 to `top`."""

    picture: Path | Pixels | None
    lines: Sequence[str] = ()
    map: Path | Values | None = None
    top: float = 1
    opacity: float = 1

    def pixels(self) -> Pixels:
        assert self.picture is not None
        with Image.open(self.picture) if isinstance(self.picture, Path) else as_image(self.picture) as file:
            image = file.convert("RGB")
        zoom = SIDE * DPI / max(image.size)
        size = (max(1, round(image.width * zoom)), max(1, round(image.height * zoom)))
        image = image.resize(size, Image.Resampling.NEAREST if zoom >= 2 else Image.Resampling.LANCZOS)
        if self.map is not None:
            values = Image.fromarray(
                (np.load(self.map) if isinstance(self.map, Path) else self.map) / np.float32(self.top or 1)
            )
            colours = mpl.colormaps["inferno"](np.asarray(values.resize(size, Image.Resampling.BILINEAR)), bytes=True)
            image = Image.blend(image.convert("L").convert("RGB"), Image.fromarray(colours[..., :3]), self.opacity)
        return np.asarray(image)


@dataclass
class Block:
    title: str
    rows: list[tuple[str | list[str], list[Cell]]] = field(default_factory=list)  # each with its label, or its lines


def draw_sheet(table: pd.DataFrame, block_of: Callable[[str, pd.DataFrame], Block]) -> NotebookFigure:
    """A block for each `title` of the table, as far as they fit."""
    if not (kept := _first_cells(block_of(*group) for group in table.groupby("title", sort=False))):
        return blank_figure()
    across = min(MOST_ACROSS, max(len(cells) for block in kept for _, cells in block.rows))
    page = Page(LABELS + across * (SIDE + GAP) + 0.1)
    axes = page.figure.add_axes((0, 0, 1, 1), frameon=False, xticks=[], yticks=[])
    for block in kept:
        page.add_title(block.title)
        for label, cells in block.rows:
            text = wrapped(label, LABEL_WIDTH) if isinstance(label, str) else "\n".join(label)
            page.add_text(LABELS - GAP, SIDE / 2, text, ha="right", va="center", size=8)
            for line in in_lines(cells, across):
                for place, cell in enumerate(line):
                    x = LABELS + place * (SIDE + GAP) + SIDE / 2
                    y = page.top + SIDE
                    page.add_text(x, SIDE + 0.03, "\n".join(map(_shortened, cell.lines)), ha="center", size=7)
                    if cell.picture is not None:
                        down, wide = np.array(size := (pixels := cell.pixels()).shape[:2]) / max(size) * SIDE
                        axes.imshow(pixels, extent=(x - wide / 2, x + wide / 2, y, y - down), aspect="auto")
                page.top += SIDE + GAP + CAPTION_LINE * max(len(cell.lines) for cell in line)
    figure = page.finish(table["title"].nunique() - len(kept))
    axes.set(xlim=(0, page.width), ylim=(page.top, 0))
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
