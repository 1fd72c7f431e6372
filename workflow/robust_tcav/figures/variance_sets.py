import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.figures.grid import Grid, by_question
from robust_tcav.figures.theme import METHOD_COLOURS, method_keys
from robust_tcav.scores.columns import SERIES


def draw(variance: pd.DataFrame, scores: pd.DataFrame) -> Figure:
    table = by_question(variance[SERIES].merge(scores, on=SERIES))
    grid = Grid("title", "layer", "negative sets, by their size", "TCAV score", 3, width=3.1)
    figure, panels = grid.build(table, method_keys(table))
    for panel in panels:
        sizes, methods = sorted(panel.table["negative_size"].unique()), list(panel.table["method"].unique())
        sets = panel.table["negative_set"].max() + 1
        for (method, size), rows in panel.table.groupby(["method", "negative_size"], sort=False):
            offset = sizes.index(size) * sets + 0.7 * ((methods.index(method) + 0.5) / len(methods) - 0.5)
            means, colour = rows.groupby("negative_set")["score"].mean(), METHOD_COLOURS[method]
            panel.axes.scatter(rows["negative_set"] + offset, rows["score"], 7, color=colour, alpha=0.5, linewidths=0)
            panel.axes.plot(means.index + offset, means, color=colour, linewidth=0.9)
        panel.axes.set(xlim=(-0.5, sets * len(sizes) - 0.5), ylim=(-0.03, 1.03), yticks=[0, 0.25, 0.5, 0.75, 1])
        panel.axes.set_xticks(np.arange(len(sizes)) * sets + (sets - 1) / 2, [str(size) for size in sizes])
        panel.axes.grid(False, axis="x")
        for place in range(1, len(sizes)):
            panel.axes.axvline(place * sets - 0.5, color="#999999", linewidth=0.8)
        panel.axes.axhline(0.5, color="#777777", linestyle="--", linewidth=0.9, zorder=0.8)
    return figure
