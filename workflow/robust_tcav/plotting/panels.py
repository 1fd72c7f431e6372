"""The layout that the figures share: titled blocks of panels, with a labelled row per concept or layer.

Names run down the page and never sideways, so a figure grows taller with a study rather than more crowded.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from robust_tcav.plotting.page import CHARACTER, TEXT_LINE, Page, blank_figure, in_lines
from robust_tcav.plotting.theme import CHANCE, CONTROL_BAND, GRID, INK, Style, wrapped

MOST_COLUMNS = 4
MOST_PANELS, MOST_ROWS, ROWS_IN_ALL = 36, 20, 250  # more would be slow to draw, and would not be read
PANEL_WIDTH, PANEL_GAP, PANEL_TITLE, AXIS_LABELS = 2.45, 0.3, 0.26, 0.5  # inches
ROW_LABEL_WIDTH, PANEL_TITLE_WIDTH = 28, 32  # characters


@dataclass(frozen=True)
class Panel:
    axes: Axes
    table: pd.DataFrame  # its rows of the table, with their height on the axes as `y`

    def draw_marks(self, x: Any, y: Any, marker: str, colour: Any, zorder: float = 4) -> None:
        self.axes.scatter(x, y, 26, marker=marker, color=colour, edgecolors=INK, zorder=zorder)


@dataclass(frozen=True)
class RowLayout:
    """`block`, `panel` and `row` name columns of the table; `marks_per_row` are set side by side in each row."""

    block: str
    panel: str
    row: str
    x_label: str
    chance: float
    marks_per_row: int = 1
    least_row_height: float = 0.36

    def build(self, table: pd.DataFrame, legend: Sequence[Artist]) -> tuple[Figure, list[Panel]]:
        if table.empty:
            return blank_figure(), []
        most_rows = min(MOST_ROWS, table.groupby(self.block)[self.row].nunique().max())
        blocks, left_over = blocks_that_fit(table, self.block, self.panel, min(MOST_PANELS, ROWS_IN_ALL // most_rows))
        blocks = dict(_first_of(title, rows, self.row, MOST_ROWS) for title, rows in blocks.items())
        labels = [wrapped(name, ROW_LABEL_WIDTH) for rows in blocks.values() for name in rows[self.row].unique()]
        left = 0.3 + CHARACTER * max(len(line) for label in labels for line in label.split("\n"))
        columns = {title: in_a_line(rows[self.panel].nunique(), MOST_COLUMNS) for title, rows in blocks.items()}
        page = Page(left + max(columns.values()) * (PANEL_WIDTH + PANEL_GAP), legend)
        drawn = []
        step = (page.width - left) / max(columns.values())
        for title, block in blocks.items():
            page.add_title(title)
            rows = list(block[self.row].unique())
            height = len(rows) * max(self.least_row_height, 0.1 + 0.115 * self.marks_per_row)
            for line in in_lines(list(block.groupby(self.panel, sort=False)), columns[title]):
                page.top += PANEL_TITLE + TEXT_LINE * any(len(name) > PANEL_TITLE_WIDTH for name, _ in line)
                for column, (name, part) in enumerate(line):
                    axes = page.add_axes(left + column * step, step - PANEL_GAP, height)
                    axes.locator_params("x", nbins=max(4, int(step * 1.2)))
                    drawn.append(self._panel(axes, name, rows, part, labelled=column == 0))
                page.top += height + AXIS_LABELS
        return page.finish(left_over, advice=""), drawn

    def _panel(self, axes: Axes, name: str, rows: list[str], table: pd.DataFrame, labelled: bool) -> Panel:
        table = table.assign(y=table[self.row].map({row: place for place, row in enumerate(rows)}))
        axes.set(title=wrapped(name, PANEL_TITLE_WIDTH), xlabel=self.x_label, ylim=(len(rows) - 0.5, -0.5))
        shown = rows if labelled else []
        axes.set_yticks(range(len(shown)), [wrapped(row, ROW_LABEL_WIDTH) for row in shown])
        between = [[(0, place - 0.5), (1, place - 0.5)] for place in range(1, len(rows))]  # as ticks they would be slow
        style: Style = {"color": GRID, "linewidth": 0.5, "zorder": 0.5, "transform": axes.get_yaxis_transform()}
        axes.add_collection(LineCollection(between, **style), autolim=False)
        axes.axvline(self.chance, **CHANCE)
        for y in table.loc[table["is_control"], "y"].unique() if "is_control" in table else ():
            axes.axhspan(y - 0.5, y + 0.5, color=CONTROL_BAND, linewidth=0, zorder=0)
        return Panel(axes, table)


def blocks_that_fit(
    table: pd.DataFrame, block: str, panel: str, most: int = MOST_PANELS
) -> tuple[dict[str, pd.DataFrame], int]:
    """The first blocks by title, and how many more there are."""
    blocks = list(table.groupby(block, sort=False))
    kept = max(1, most // table.groupby(block)[panel].nunique().max())
    return dict(_first_of(title, rows, panel, MOST_PANELS) for title, rows in blocks[:kept]), len(blocks[kept:])


def _first_of(title: str, block: pd.DataFrame, column: str, most: int) -> tuple[str, pd.DataFrame]:
    """The block with only so many values of a column, besides its controls, and with a title that says so."""
    is_control = block["is_control"].astype(bool) if "is_control" in block else np.zeros(len(block), bool)
    if len(names := block.loc[~is_control, column].unique()) <= most:
        return title, block
    controls = block.loc[is_control, column].unique()[: most // 4]
    return f"{title}: {most} of {len(names)}", block[block[column].isin([*names[:most], *controls])]


def strongest_first(table: pd.DataFrame, measure: str, within: Sequence[str] = ("model", "class")) -> pd.DataFrame:
    """Where not all the concepts can be drawn, those whose mean at some layer is farthest from 0 come first."""
    if table["concept"].nunique() <= MOST_ROWS:
        return table
    sizes = table.groupby([*within, "concept", "layer"])[measure].transform("mean").abs()
    sizes = sizes.groupby([table[key] for key in (*within, "concept")]).transform("max").fillna(0)
    return table.iloc[np.lexsort((-sizes, table.groupby(list(within), sort=False).ngroup()))]


def in_a_line(panels: int, most: int) -> int:
    """So that the lines are about equally full."""
    return math.ceil(panels / math.ceil(panels / most))


def scale_axis(axes: Axes, values: pd.Series) -> None:
    """Linear, or logarithmic away from 0 where a few values dwarf the rest."""
    sizes = values.abs()
    sizes = sizes[sizes > 0]
    if sizes.empty:
        return
    widest = sizes.max()
    typical = max(sizes.median(), widest * 1e-12)
    if widest < 30 * typical:
        axes.set_xlim(-1.1 * widest, 1.1 * widest)
        ticks = [float(f"{0.75 * widest:.1g}")]
    else:
        inner, outer = 10 ** np.floor(np.log10([typical, widest]))
        axes.set_xscale("symlog", linthresh=inner)
        axes.set_xlim(-2 * widest, 2 * widest)
        ticks = [outer, 10 ** np.floor(np.log10(inner * outer) / 2 - 0.5)]
    ticks = [0, *ticks, *(-tick for tick in ticks)]
    axes.set_xticks(ticks, [f"{tick:.1g}".replace("e-0", "e-").replace("-", "−") for tick in ticks], size=7.5)
    axes.set_xticks([], minor=True)
