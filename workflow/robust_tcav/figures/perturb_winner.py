import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from robust_tcav.figures.grid import Grid
from robust_tcav.figures.perturb import ALPHA, MEAN
from robust_tcav.figures.sheets import with_titles
from robust_tcav.figures.theme import INK, PALETTE, Style, marked_controls

FIRST: Style = MEAN | {"color": PALETTE[3], "linewidth": 1.4, "marker": "s"}
TAKEOVER: Style = {"color": INK, "linestyle": ":", "linewidth": 1.2}


def draw(curves: pd.DataFrame, takeover: pd.DataFrame) -> Figure:
    table = curves.merge(takeover.drop(columns="alpha")).sort_values("is_control", kind="stable")
    table = with_titles(table.assign(concept=marked_controls(table)), "{set} pushed along {concept}, in {model}")
    change = (table["taken"] > table["already"]).map({True: " → ", False: ": still "}).astype(str)
    table["name"] = table["layer"] + change + table["winner"].str.split(",").str[0]
    keys = [("the class that takes over", MEAN), ("each photo's first class", FIRST), ("mean α of takeover", TAKEOVER)]
    legend = [Line2D([], [], label=label, **style) for label, style in keys]
    figure, panels = Grid("title", "name", ALPHA, "mean probability").build(table, legend)
    for panel in panels:
        rows = panel.table
        panel.axes.plot(rows["alpha"], rows["first_probability"], **FIRST)
        panel.axes.plot(rows["alpha"], rows["winner_probability"], **MEAN)
        for alpha in rows["mean_alpha"].dropna().unique():
            panel.axes.axvline(alpha, **TAKEOVER)
        panel.axes.set_ylim(-0.04, 1.04)
    return figure
