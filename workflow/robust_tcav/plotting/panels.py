"""The layout that the figures share: titled blocks of panels, with a labelled row per concept or layer.

Names run down the page and never sideways, so a figure grows taller with a study rather than more crowded.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from robust_tcav.plotting.theme import CONTROL_BAND, INK, wrapped

MOST_COLUMNS = 4
MOST_PANELS = 240  # more would take minutes to draw, and could not be read
LEGEND_COLUMNS = 4
# In inches. The layout is set by hand because Matplotlib's solvers take minutes over hundreds of panels.
PANEL_WIDTH, PANEL_GAP, LEAST_WIDTH = 2.45, 0.3, 7.5
BLOCK_TITLE, PANEL_TITLE, AXIS_LABELS, TEXT_LINE, CHARACTER = 0.32, 0.26, 0.5, 0.17, 0.078
ROW_LABEL_WIDTH, PANEL_TITLE_WIDTH = 28, 32  # characters


@dataclass(frozen=True)
class Panel:
    axes: Axes
    table: pd.DataFrame  # its rows of the table, with their height on the axes as `y`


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
        table, left_over = blocks_that_fit(table, self.block, self.panel)
        lines = list(self._lines(table))
        labels = [wrapped(name, ROW_LABEL_WIDTH) for name in table[self.row].unique()]
        left = 0.3 + CHARACTER * max(len(line) for label in labels for line in label.split("\n"))
        columns = max(len(panels) for _, _, panels in lines)
        width = max(LEAST_WIDTH, left + columns * (PANEL_WIDTH + PANEL_GAP))
        step = (width - left) / columns
        row_height = max(self.least_row_height, 0.1 + 0.115 * self.marks_per_row)

        top, titles, places = legend_height(legend), [], []
        for title, rows, panels in lines:
            if title is not None:
                title = wrapped(title, int(width * 9))
                titles.append((top + 0.08, title))
                top += BLOCK_TITLE + TEXT_LINE * title.count("\n")
            top += PANEL_TITLE + TEXT_LINE * any(len(name) > PANEL_TITLE_WIDTH for name, _ in panels)
            top += (height := row_height * len(rows))
            places += [(column, top, height, rows, *panel) for column, panel in enumerate(panels)]
            top += AXIS_LABELS
        if left_over:
            titles.append((top + 0.08, left_over))
            top += BLOCK_TITLE

        figure, drawn = titled_figure(width, top, legend, titles), []
        for column, bottom, height, rows, name, part in places:
            box = ((left + column * step) / width, 1 - bottom / top, (step - PANEL_GAP) / width, height / top)
            drawn.append(self._panel(figure.add_axes(box), name, rows, part, labelled=column == 0))
        return figure, drawn

    def _lines(self, table: pd.DataFrame) -> Iterator[tuple[str | None, list[str], list[tuple[str, pd.DataFrame]]]]:
        """Each line of panels, with its block's title on the first."""
        for title, block in table.groupby(self.block, sort=False):
            panels, rows = list(block.groupby(self.panel, sort=False)), list(block[self.row].unique())
            per_line = math.ceil(len(panels) / math.ceil(len(panels) / MOST_COLUMNS))
            for start in range(0, len(panels), per_line):
                yield None if start else title, rows, panels[start : start + per_line]

    def _panel(self, axes: Axes, name: str, rows: list[str], table: pd.DataFrame, labelled: bool) -> Panel:
        table = table.assign(y=table[self.row].map({row: place for place, row in enumerate(rows)}))
        axes.set(title=wrapped(name, PANEL_TITLE_WIDTH), xlabel=self.x_label, ylim=(len(rows) - 0.5, -0.5))
        shown = rows if labelled else []
        axes.set_yticks(range(len(shown)), [wrapped(row, ROW_LABEL_WIDTH) for row in shown])
        axes.set_yticks([place + 0.5 for place in range(len(rows) - 1)], minor=True)
        axes.grid(axis="y", which="minor", linewidth=0.5)
        axes.axvline(self.chance, color="#777777", linestyle="--", linewidth=0.9, zorder=1.5)
        for y in table.loc[table["is_control"], "y"].unique() if "is_control" in table else ():
            axes.axhspan(y - 0.5, y + 0.5, color=CONTROL_BAND, linewidth=0, zorder=0)
        return Panel(axes, table)


def blocks_that_fit(table: pd.DataFrame, block: str, panel: str) -> tuple[pd.DataFrame, str | None]:
    """The rows of the first blocks, and a line about any others."""
    blocks = table[block].unique()
    kept = max(1, MOST_PANELS // table.groupby(block)[panel].nunique().max())
    left_over = f"{len(blocks) - kept} more are in the table." if len(blocks) > kept else None
    return table[table[block].isin(blocks[:kept])], left_over


def legend_height(legend: Sequence[Artist]) -> float:
    two_lines = any("\n" in str(key.get_label()) for key in legend)
    return 0.15 + (0.22 + TEXT_LINE * two_lines) * math.ceil(len(legend) / LEGEND_COLUMNS)


def titled_figure(width: float, height: float, legend: Sequence[Artist], titles: Sequence[tuple[float, str]]) -> Figure:
    """`titles` are given with their distance from the top."""
    figure = Figure(figsize=(width, height))
    if legend:
        # Given as labels, a name that starts with an underscore is not taken for a hidden one.
        labels = [str(key.get_label()) for key in legend]
        figure.legend(legend, labels, loc="upper center", ncols=LEGEND_COLUMNS, frameon=False)
    for y, title in titles:
        figure.text(0.12 / width, 1 - y / height, title, va="top", weight="bold", size=11, color=INK)
    return figure


def blank_figure() -> Figure:
    figure = Figure(figsize=(LEAST_WIDTH, 0.6))
    figure.text(0.5, 0.5, "Nothing to show: the report's notes say why.", ha="center", va="center", color=INK)
    return figure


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
