"""The layout for figures with two measured axes: titled blocks of equal panels."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from robust_tcav.plotting.page import TEXT_LINE, Page, blank_figure, in_lines
from robust_tcav.plotting.panels import AXIS_LABELS, PANEL_TITLE, Panel, blocks_that_fit, in_a_line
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
        blocks, left_over = blocks_that_fit(table, self.block, self.panel)
        columns = in_a_line(max(rows[self.panel].nunique() for rows in blocks.values()), self.most_columns)
        left = 0.8
        step = self.width + self.gap
        characters = int(self.width * TITLE_CHARACTERS)
        page = Page(left + columns * step - self.gap + 0.3, legend)
        drawn = []
        for title, block in blocks.items():
            page.add_title(title)
            panels = [(wrapped(name, characters), rows) for name, rows in block.groupby(self.panel, sort=False)]
            for line in in_lines(panels, columns):
                page.top += PANEL_TITLE + TEXT_LINE * any("\n" in name for name, _ in line)
                for column, (name, rows) in enumerate(line):
                    axes = page.add_axes(left + column * step, self.width, self.height)
                    axes.set(title=name, xlabel=self.x_label, ylabel="" if column else self.y_label)
                    axes.grid(True, axis="both")
                    axes.locator_params(nbins=4)
                    drawn.append(Panel(axes, rows))
                page.top += self.height + AXIS_LABELS
        return page.finish(left_over), drawn


def by_question(table: pd.DataFrame) -> pd.DataFrame:
    """The table with a `title` for each concept and, where it has one, each class."""
    target = " for " + table["class"] if "class" in table else ""
    return table.assign(title=table["concept"] + target + ", in " + table["model"])
