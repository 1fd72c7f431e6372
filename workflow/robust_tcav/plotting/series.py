"""Marks for each method and negative size within a panel's rows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from robust_tcav.core.tables import Table
from robust_tcav.plotting.panels import Panel, RowLayout, strongest_first
from robust_tcav.plotting.theme import CONTROL_MARK, INK, METHOD_COLOURS, SIZE_MARKERS, legend_key

GOLDEN_RATIO = 0.6180339887


def titled(table: Table) -> Table:
    """The table with a `title` for each model and class."""
    return table.assign(title=table["class"] + ", in " + table["model"])


def runs_and_means(summary: Table, scores: Table, controls: Table) -> Table:
    """One table of everything to mark. A mean has `is_mean`, and its measures in the runs' columns."""
    summary = strongest_first(summary, "alignment")
    means = summary.rename(columns={"score_mean": "score"}).assign(is_mean=True, is_control=False)
    of_controls = {"control": "concept", "control_score_mean": "score", "control_accuracy": "accuracy"}
    control_means = summary[["model", "class", "layer", "method", "negative_size", *of_controls]]
    control_means = control_means.rename(columns=of_controls).dropna(subset="score").drop_duplicates()
    marks = [means, scores.assign(is_mean=False, is_control=False)]
    for table, is_mean in ((controls, False), (control_means, True)):
        if len(table):
            marks.append(table.assign(concept=table["concept"] + " (control)", is_mean=is_mean, is_control=True))
    return titled(pd.concat(marks, ignore_index=True))


def share_axis(panel: Panel) -> None:
    panel.axes.set(xlim=(-0.05, 1.05), xticks=[0, 0.25, 0.5, 0.75, 1])


class Series:
    def __init__(self, table: Table) -> None:
        self._sizes = sorted(table["negative_size"].unique())
        self._methods = list(table["method"].unique())

    def __len__(self) -> int:
        return len(self._methods) * len(self._sizes)

    def lay_out(self, layout: RowLayout, table: Table, *keys: Line2D) -> tuple[Figure, list[Panel]]:
        """With room in each row for all the series, and with their legend before any other keys."""
        legend = [legend_key(f"method: {method}", color=METHOD_COLOURS[method]) for method in self._methods]
        sizes = self._sizes if len(self._sizes) > 1 else []
        legend += [legend_key(f"{size} negatives", self._marker(size), color="#888888") for size in sizes]
        return replace(layout, marks_per_row=len(self)).build(table, [*legend, *keys])

    def within(self, panel: Panel) -> Iterator[tuple[Table, Any, str]]:
        """Each series' rows, with `y` moved to its own line; its colour; its marker."""
        for (method, size), rows in panel.table.groupby(["method", "negative_size"], sort=False):
            place = self._methods.index(method) * len(self._sizes) + self._sizes.index(size)
            offset = 0.8 * ((place + 0.5) / len(self) - 0.5)
            yield rows.assign(y=rows["y"] + offset), METHOD_COLOURS[method], self._marker(size)

    def draw_dots(self, panel: Panel, rows: Table, x: str, colour: Any) -> None:
        spread = (np.arange(len(rows)) * GOLDEN_RATIO % 1 - 0.5) * 0.6 / len(self)
        panel.axes.scatter(rows[x], rows["y"] + spread, s=8, color=colour, alpha=0.4, linewidths=0, zorder=2)

    def draw_runs(self, panel: Panel, x: str, verdicts: bool = False) -> None:
        """Every run as a dot, under its mean."""
        for rows, colour, marker in self.within(panel):
            self.draw_dots(panel, rows[~rows["is_mean"]], x, colour)
            means = rows[rows["is_mean"]]
            # The controls have no verdict, so they are neither filled nor hollow.
            face_of = {"raises": colour, "lowers": colour, "no evidence": "white"}
            faces = [face_of.get(word, CONTROL_MARK) if verdicts else colour for word in means["verdict"]]
            panel.axes.scatter(means[x], means["y"], 38, marker=marker, facecolors=faces, edgecolors=INK, zorder=4)
            if f"{x}_low" in means:
                panel.axes.hlines(means["y"], means[f"{x}_low"], means[f"{x}_high"], INK, linewidth=1.2, zorder=3)

    def _marker(self, size: int) -> str:
        return SIZE_MARKERS[self._sizes.index(size) % len(SIZE_MARKERS)]
