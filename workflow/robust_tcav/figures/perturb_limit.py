import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from robust_tcav.figures.grid import Grid
from robust_tcav.figures.sheets import with_titles
from robust_tcav.figures.theme import INK, PALETTE, Style, legend_key

STEPS: list[Style] = [
    {"marker": "s", "color": PALETTE[1], "markersize": 4.5, "markerfacecolor": "none", "markeredgewidth": 0.8},
    {"marker": "o", "color": PALETTE[2], "markersize": 4.5, "markerfacecolor": "none", "markeredgewidth": 0.8},
    {"marker": "o", "color": PALETTE[0], "markersize": 2.5},
]
EQUAL: Style = {"color": INK, "linewidth": 0.8, "linestyle": "--", "zorder": 1.5}


def draw(limit: pd.DataFrame) -> Figure:
    styles = dict(zip(sorted(limit["alpha"].unique(), reverse=True), STEPS, strict=False))
    legend = [legend_key(f"α = {alpha:g}", **style) for alpha, style in styles.items()]
    table = with_titles(limit, "Slope of {class}: {set} along {concept}, in {model}")
    grid = Grid("title", "layer", "sensitivity, over the largest", "slope from 0 to α, likewise")
    figure, panels = grid.build(table, [*legend, Line2D([], [], label="equal", **EQUAL)])
    for panel in panels:
        largest = panel.table["sensitivity"].abs().max() or 1
        for alpha, rows in panel.table.groupby("alpha", sort=False):
            panel.axes.plot(rows["sensitivity"] / largest, rows["slope"] / largest, linestyle="", **styles[alpha])
        panel.axes.axline((0, 0), slope=1, **EQUAL)
    return figure
