from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from robust_tcav.plotting.grid import Grid, by_question
from robust_tcav.plotting.panels import RowLayout
from robust_tcav.plotting.series import Series, share_axis, titled
from robust_tcav.plotting.theme import CHANCE, INK, METHOD_COLOURS, SIZE_MARKERS, Style, legend_key, method_keys
from robust_tcav.tcav.columns import SERIES

# Colours that no method has.
CAUSES = {
    "share_negative_set": ("the negative set", "#3b3b58"),
    "share_seed": ("the seed", "#56b4e9"),
    "share_neither": ("neither alone", "#d0d0d0"),
}


def draw_variance(variance: pd.DataFrame, controls: pd.DataFrame) -> Figure:
    series = Series(variance)
    parts = [variance.assign(is_control=False)]
    parts += [controls.assign(concept=controls["concept"] + " (control)", is_control=True)] if len(controls) else []
    layout = RowLayout("title", "layer", "concept", "standard deviation of the score", chance=0)
    figure, panels = series.lay_out(layout, table := titled(pd.concat(parts, ignore_index=True)))
    widest = max(table["score_sd"].fillna(0).max(), 0.05)
    for panel in panels:
        for rows, colour, marker in series.within(panel):
            panel.axes.hlines(rows["y"], 0, rows["score_sd"], [colour], linewidth=1.4)
            panel.draw_marks(rows["score_sd"], rows["y"], marker, colour)
        panel.axes.set_xlim(-0.04 * widest, 1.06 * widest)
    return figure


def draw_variance_interval(variance: pd.DataFrame) -> Figure:
    series = Series(variance)
    layout = RowLayout("title", "layer", "concept", "TCAV score", chance=0.5)
    figure, panels = series.lay_out(layout, titled(variance))
    for panel in panels:
        for rows, colour, marker in series.within(panel):
            panel.axes.hlines(rows["y"], rows["score_low"], rows["score_high"], [colour], linewidth=1.6)
            panel.draw_marks(rows["score_mean"], rows["y"], marker, colour)
        share_axis(panel)
    return figure


def draw_variance_sets(variance: pd.DataFrame, scores: pd.DataFrame) -> Figure:
    table = by_question(variance[SERIES].merge(scores, on=SERIES))
    grid = Grid("title", "layer", "negative sets, by their size", "TCAV score", 3, width=3.1)
    figure, panels = grid.build(table, method_keys(table))
    for panel in panels:
        sizes = sorted(panel.table["negative_size"].unique())
        methods = list(panel.table["method"].unique())
        sets = panel.table["negative_set"].max() + 1
        for (method, size), rows in panel.table.groupby(["method", "negative_size"], sort=False):
            offset = sizes.index(size) * sets + 0.7 * ((methods.index(method) + 0.5) / len(methods) - 0.5)
            means = rows.groupby("negative_set")["score"].mean()
            colour = METHOD_COLOURS[method]
            panel.axes.scatter(rows["negative_set"] + offset, rows["score"], 7, color=colour, alpha=0.5, linewidths=0)
            panel.axes.plot(means.index + offset, means, color=colour, linewidth=0.9)
        panel.axes.set(xlim=(-0.5, sets * len(sizes) - 0.5), ylim=(-0.03, 1.03), yticks=[0, 0.25, 0.5, 0.75, 1])
        panel.axes.set_xticks(np.arange(len(sizes)) * sets + (sets - 1) / 2, [str(size) for size in sizes])
        panel.axes.grid(False, axis="x")
        for place in range(1, len(sizes)):
            panel.axes.axvline(place * sets - 0.5, color="#999999", linewidth=0.8)
        panel.axes.axhline(0.5, **CHANCE | {"zorder": 0.8})
    return figure


def draw_variance_shares(variance: pd.DataFrame) -> Figure:
    table = by_question(variance)
    table["row"] = table["method"] + ", " + table["negative_size"].astype(str) + " negatives"
    table = table.sort_values("method", key=lambda methods: pd.Series(methods.factorize()[0]), kind="stable")
    layout = RowLayout("title", "layer", "row", "share of the score's variance", chance=0, least_row_height=0.2)
    figure, panels = layout.build(table, [Patch(label=label, color=colour) for label, colour in CAUSES.values()])
    for panel in panels:
        rows = panel.table.dropna(subset="share_seed")
        left = 0
        for column, (_, colour) in CAUSES.items():
            panel.axes.barh(rows["y"], rows[column], 0.72, left, color=colour, linewidth=0)
            left += rows[column]
        for row in panel.table[panel.table["share_seed"].isna()].itertuples():
            reason = "no variance" if row.score_sd == 0 else "too few runs"
            panel.axes.text(0.5, row.y, reason, ha="center", va="center", size=8, color="#777777")
        panel.axes.set(xlim=(0, 1), xticks=[0, 0.5, 1])
    return figure


def draw_variance_negatives(negatives: pd.DataFrame) -> Figure:
    sizes = sorted(negatives["negative_size"].unique())
    styles: dict[int, Style] = {
        size: {"marker": marker, "color": INK, "markerfacecolor": str(grey)}
        for size, marker, grey in zip(sizes, cycle(SIZE_MARKERS), np.linspace(1, 0, len(sizes)))
    }
    legend = [legend_key(f"the mean of a set of {size}", **style) for size, style in styles.items()]
    table = negatives.assign(title=negatives["control"] + ", in " + negatives["model"])
    grid = Grid("title", "layer", "first principal component", "second", width=2.2, height=2.2)
    figure, panels = grid.build(table, legend)
    for panel in panels:
        by_size = panel.table.groupby("negative_size")
        for size, rows in by_size:
            panel.axes.plot(rows["x"], rows["y"], linestyle="", markersize=5, markeredgewidth=0.9, **styles[size])
        reach = 1.35 * panel.table[["x", "y"]].abs().max().max() or 1
        distances = ", ".join(f"{distance:.3g}" for distance in by_size["distance"].mean())
        panel.axes.text(0.03, 0.97, f"mean distance: {distances}", size=8, va="top", transform=panel.axes.transAxes)
        panel.axes.set(xlim=(-reach, reach), ylim=(-reach, reach))
    return figure
