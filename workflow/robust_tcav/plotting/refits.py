"""Refitted CAVs by their score and their cosine to the original."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from robust_tcav.plotting.grid import Grid, by_question
from robust_tcav.plotting.panels import Panel
from robust_tcav.plotting.theme import CHANCE, INK, METHOD_COLOURS, SIZE_MARKERS, Style, legend_key, method_keys

LEAST_SCORE_RANGE = 0.1  # so that a change of one image does not fill a panel


def draw_refits(
    refits: pd.DataFrame, summary: pd.DataFrame | None = None, keys: Sequence[Artist] = ()
) -> tuple[Figure, list[Panel]]:
    """`kind` tells the refits' markers apart. `summary` has the means of each kind's trials."""
    markers = {kind: SIZE_MARKERS[place % len(SIZE_MARKERS)] for place, kind in enumerate(refits["kind"].unique())}
    legend: list[Artist] = [*method_keys(refits), legend_key("the original", "*", color="#888888", markersize=10)]
    legend += [*(legend_key(kind, marker, color="#888888") for kind, marker in markers.items()), *keys]
    table = refits.dropna(subset="cosine").assign(is_mean=False)
    if summary is not None and len(table):
        means = summary.rename(columns={"score_mean": "score", "cosine_mean": "cosine"}).assign(is_mean=True)
        table = pd.concat([table, means.dropna(subset="cosine")], ignore_index=True)
    grid = Grid("title", "layer", "cosine to the original CAV", "TCAV score")
    figure, panels = grid.build(by_question(table), legend)
    for panel in panels:
        for method, rows in panel.table.groupby("method", sort=False):
            _draw_method(panel, rows, METHOD_COLOURS[method], markers, faint=summary is not None)
        scores = panel.table.filter(["score", "original_score", "baseline"]).stack()
        margin = max(0.02, (LEAST_SCORE_RANGE - scores.max() + scores.min()) / 2)
        panel.axes.set_ylim(max(scores.min() - margin, -0.03), min(scores.max() + margin, 1.03))
        span = max(1 - panel.table["cosine"].min(), 0.01)
        panel.axes.set_xlim(1 - 1.06 * span, 1 + 0.06 * span)
        panel.axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        panel.axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        panel.axes.axhline(0.5, **CHANCE)
    return figure, panels


def _draw_method(panel: Panel, rows: pd.DataFrame, colour: object, markers: dict[str, str], faint: bool) -> None:
    original = rows["original_score"].iloc[0]
    means = rows[rows["is_mean"]]
    marks: Style = {"linestyle": "", "color": colour, "markeredgewidth": 0, "markersize": 3}
    outlined: Style = marks | {"markeredgecolor": INK, "markeredgewidth": 0.6, "markersize": 5, "zorder": 4}
    marks["alpha"] = 0.3 if faint else 0.65
    panel.axes.plot([1, *means["cosine"]], [original, *means["score"]], color=colour, linewidth=1.2, zorder=3)
    for (kind, is_mean), part in rows.groupby(["kind", "is_mean"], sort=False):
        panel.axes.plot(part["cosine"], part["score"], marker=markers[kind], **(outlined if is_mean else marks))
    outlined["markersize"] = 9
    panel.axes.plot(1, original, marker="*", **outlined)
