"""The figures of TCAV's scores, and of its CAVs' accuracy."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from robust_tcav.core.tables import Table, leading_series
from robust_tcav.plotting.panels import RowLayout, scale_axis, strongest_first
from robust_tcav.plotting.series import Series, runs_and_means, share_axis, titled
from robust_tcav.plotting.theme import (
    INK,
    LEGEND_WIDTH,
    group_styles,
    legend_key,
    marked_controls,
    wrapped,
)

CAV = ["model", "concept", "layer", "method", "negative_size", "negative_set", "seed", "is_mean"]


def draw_accuracy(summary: Table, scores: Table, controls: Table) -> Figure:
    table = runs_and_means(summary, scores, controls).drop_duplicates(CAV)  # a CAV is the same for every class
    series = Series(summary)
    layout = RowLayout("model", "concept", "layer", "held-out balanced accuracy", chance=0.5)
    figure, panels = series.lay_out(layout, table)
    for panel in panels:
        series.draw_runs(panel, "accuracy")
        share_axis(panel)
        if panel.table["accuracy"].isna().all():
            middle = sum(panel.axes.get_ylim()) / 2
            panel.axes.text(0.5, middle, "not measured", ha="center", va="center", backgroundcolor="white")
    return figure


def draw_accuracy_by_category(accuracy: Table) -> Figure:
    table = leading_series(accuracy)
    table = table.assign(group=marked_controls(table), category=table["category"].fillna("no category"))
    styles = group_styles(table)
    concepts = table[~table["is_control"]]
    categories = concepts[["model", "control", "category"]].drop_duplicates()
    controls = table[table["is_control"]].drop(columns="category").merge(categories)
    legend = [Line2D([], [], label=wrapped(name, LEGEND_WIDTH), **style) for name, style in styles.items()]
    layout = RowLayout("model", "category", "layer", "held-out balanced accuracy", chance=0.5, least_row_height=0.5)
    figure, panels = layout.build(pd.concat([concepts, controls]).drop(columns="is_control"), legend)
    for panel in panels:
        lines = panel.table.groupby("group", sort=False)
        for place, (name, rows) in enumerate(lines):
            y = rows["y"] + 0.6 * ((place + 0.5) / len(lines) - 0.5)
            panel.axes.errorbar(rows["accuracy"], y, xerr=rows["accuracy_sd"], linewidth=1, ms=4, **styles[name])
        share_axis(panel)
    return figure


def draw_sensitivities(sensitivities: Table) -> Figure:
    series = Series(sensitivities)
    layout = RowLayout("title", "layer", "concept", "sensitivity", chance=0)
    figure, panels = series.lay_out(layout, titled(strongest_first(sensitivities, "cosine")))
    for panel in panels:
        for rows, colour, marker in series.within(panel):
            series.draw_dots(panel, rows, "sensitivity", colour)
            low, median, high = (rows.groupby("y")["sensitivity"].quantile(share) for share in (0.25, 0.5, 0.75))
            panel.axes.hlines(median.index, low, high, INK, linewidth=1.6, zorder=3)
            panel.axes.scatter(median, median.index, 22, marker=marker, color=colour, edgecolors=INK, zorder=4)
        scale_axis(panel.axes, panel.table["sensitivity"])
    return figure


def draw_scores(summary: Table, scores: Table, controls: Table, measure: str = "score") -> Figure:
    """A panel per class and layer, with every concept's runs, their means and their verdicts."""
    series = Series(summary)
    (label, chance) = ("TCAV score", 0.5) if measure == "score" else (measure, 0)
    layout = RowLayout("title", "layer", "concept", label, chance)
    table = runs_and_means(summary, scores, controls)
    hollow = legend_key("no evidence of an effect", color=INK, markerfacecolor="white")
    figure, panels = series.lay_out(layout, table, hollow)
    for panel in panels:
        series.draw_runs(panel, measure, verdicts=True)
        if measure == "score":
            share_axis(panel)
    return figure


draw_alignment = partial(draw_scores, measure="alignment")
