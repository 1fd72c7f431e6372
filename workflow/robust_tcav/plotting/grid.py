"""The layout for figures with two measured axes: titled blocks of equal panels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from robust_tcav.plotting.panels import (
    AXIS_LABELS,
    BLOCK_TITLE,
    LEAST_WIDTH,
    PANEL_TITLE,
    TEXT_LINE,
    Panel,
    blank_figure,
    blocks_that_fit,
    legend_height,
    titled_figure,
)
from robust_tcav.plotting.theme import wrapped

TITLE_CHARACTERS = 12  # to an inch


@dataclass(frozen=True)
class Grid:
    """`block` and `panel` name columns of the table. Sizes are in inches."""

    block: str
    panel: str
    x_label: str
    y_label: str
    most_columns: int = 4
    width: float = 2.2
    height: float = 1.7
    gap: float = 0.6

    def build(self, table: pd.DataFrame, legend: Sequence[Artist]) -> tuple[Figure, list[Panel]]:
        if table.empty:
            return blank_figure(), []
        table, left_over = blocks_that_fit(table, self.block, self.panel)
        blocks = [
            (title, list(rows.groupby(self.panel, sort=False))) for title, rows in table.groupby(self.block, sort=False)
        ]
        widest = max(len(panels) for _, panels in blocks)
        columns = math.ceil(widest / math.ceil(widest / self.most_columns))
        left, step, characters = 0.8, self.width + self.gap, int(self.width * TITLE_CHARACTERS)
        width = max(LEAST_WIDTH, left + columns * step - self.gap + 0.3)
        top, titles, places = legend_height(legend), [], []
        for title, panels in blocks:
            titles.append((top + 0.08, title := wrapped(title, int(width * 9))))
            top += BLOCK_TITLE + TEXT_LINE * title.count("\n")
            for start in range(0, len(panels), columns):
                line = [(wrapped(name, characters), rows) for name, rows in panels[start : start + columns]]
                top += PANEL_TITLE + TEXT_LINE * any("\n" in name for name, _ in line) + self.height
                places += [(column, top, *panel) for column, panel in enumerate(line)]
                top += AXIS_LABELS
        if left_over:
            titles.append((top + 0.08, f"{left_over} Narrow the experiment to draw them."))
            top += BLOCK_TITLE
        figure, drawn = titled_figure(width, top, legend, titles), []
        for column, bottom, name, rows in places:
            axes = figure.add_axes(
                ((left + column * step) / width, 1 - bottom / top, self.width / width, self.height / top)
            )
            axes.set(title=name, xlabel=self.x_label, ylabel="" if column else self.y_label)
            axes.grid(True, axis="both")
            axes.locator_params(nbins=4)
            drawn.append(Panel(axes, rows))
        return figure, drawn


def by_question(table: pd.DataFrame) -> pd.DataFrame:
    """The table with a `title` for each concept and, where it has one, each class."""
    target = " for " + table["class"] if "class" in table else ""
    return table.assign(title=table["concept"] + target + ", in " + table["model"])
