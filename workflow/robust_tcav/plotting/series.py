"""Marks for each method and negative size within a panel's rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from robust_tcav.plotting.panels import Panel, RowLayout
from robust_tcav.plotting.theme import CONTROL_MARK, INK, METHOD_COLOURS, SIZE_MARKERS, legend_key

GOLDEN_RATIO = 0.6180339887


def titled(table: pd.DataFrame) -> pd.DataFrame:
    """The table with a `title` for each model and class."""
    return table.assign(title=table["class"] + ", in " + table["model"])


def runs_and_means(summary: pd.DataFrame, scores: pd.DataFrame, controls: pd.DataFrame) -> pd.DataFrame:
    """One table of everything to mark. A mean has `is_mean`, and its measures in the runs' columns."""
    means = summary.rename(columns={"score_mean": "score"}).assign(is_mean=True, is_control=False)
    control_means = (
        summary[["model", "class", "layer", "method", "negative_size"]]
        .assign(concept=summary["control"], score=summary["control_score_mean"], accuracy=summary["control_accuracy"])
        .dropna(subset="score")
        .drop_duplicates()
    )
    marks = [means, scores.assign(is_mean=False, is_control=False)]
    for table, is_mean in ((controls, False), (control_means, True)):
        if len(table):
            marks.append(table.assign(concept=table["concept"] + " (control)", is_mean=is_mean, is_control=True))
    return titled(pd.concat(marks, ignore_index=True))


def _draw_by_class(
    summary: pd.DataFrame, scores: pd.DataFrame, controls: pd.DataFrame, x: str, x_label: str, chance: float
) -> tuple[Figure, list[Panel]]:
    """A panel per class and layer, with every concept's runs, their means and their verdicts."""
    series = Series(summary)
    layout = RowLayout("title", "layer", "concept", x_label, chance, marks_per_row=len(series))
    figure, panels = layout.build(runs_and_means(summary, scores, controls), series.legend(verdicts=True))
    for panel in panels:
        series.draw_runs(panel, x, verdicts=True)
    return figure, panels


def share_axis(panel: Panel) -> None:
    panel.axes.set(xlim=(-0.05, 1.05), xticks=[0, 0.25, 0.5, 0.75, 1])


class Series:
    def __init__(self, table: pd.DataFrame) -> None:
        self._sizes = sorted(table["negative_size"].unique())
        self._methods = list(table["method"].unique())

    def __len__(self) -> int:
        return len(self._methods) * len(self._sizes)

    def legend(self, verdicts: bool = False) -> list[Line2D]:
        handles = [legend_key(f"method: {method}", color=METHOD_COLOURS[method]) for method in self._methods]
        if len(self._sizes) > 1:
            handles += [
                legend_key(f"{size} negatives", color="#888888", marker=self._marker(size)) for size in self._sizes
            ]
        if verdicts:
            handles.append(legend_key("no evidence of an effect", color=INK, markerfacecolor="white"))
        return handles

    def within(self, panel: Panel) -> Iterator[tuple[pd.DataFrame, Any, str]]:
        """Each series' rows, with `y` moved to its own line; its colour; its marker."""
        for (method, size), rows in panel.table.groupby(["method", "negative_size"], sort=False):
            place = self._methods.index(method) * len(self._sizes) + self._sizes.index(size)
            offset = 0.8 * ((place + 0.5) / len(self) - 0.5)
            yield rows.assign(y=rows["y"] + offset), METHOD_COLOURS[method], self._marker(size)

    def draw_dots(self, panel: Panel, rows: pd.DataFrame, x: str, colour: Any) -> None:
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

    def _marker(self, size: int) -> str:
        return SIZE_MARKERS[self._sizes.index(size) % len(SIZE_MARKERS)]


def draw_scores(summary: pd.DataFrame, scores: pd.DataFrame, controls: pd.DataFrame) -> Figure:
    figure, panels = _draw_by_class(summary, scores, controls, "score", "TCAV score", chance=0.5)
    for panel in panels:
        share_axis(panel)
    return figure


def draw_alignment(summary: pd.DataFrame, scores: pd.DataFrame, controls: pd.DataFrame) -> Figure:
    figure, panels = _draw_by_class(summary, scores, controls, "alignment", "alignment", chance=0)
    series = Series(summary)
    for panel in panels:
        for rows, _, _ in series.within(panel):
            means = rows[rows["is_mean"]]
            panel.axes.hlines(means["y"], means["alignment_low"], means["alignment_high"], INK, linewidth=1.2, zorder=3)
        panel.axes.locator_params("x", nbins=4)
    return figure
