import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from robust_tcav.figures.grid import Grid
from robust_tcav.figures.sheets import with_titles
from robust_tcav.figures.theme import PALETTE, Style, legend_key
from robust_tcav.figures.view import POINTS

START: Style = {"color": PALETTE[3], "marker": "o", "markersize": 3}
PATH: Style = {"color": PALETTE[0], "linewidth": 0.6, "alpha": 0.45, "marker": "|", "markersize": 2.5}


def draw(paths: pd.DataFrame) -> Figure:
    legend = [
        *(legend_key(**POINTS[role]) for role in ("concept", "negative")),
        legend_key("a photo at α = 0", **START),
    ]
    legend.append(Line2D([], [], label="its path, ticked at each α", **PATH))
    table = with_titles(paths, "{set} pushed along {concept}, in {model}")
    figure, panels = Grid("title", "layer", "first component", "second component").build(table, legend)
    for panel in panels:
        pushed = panel.table[panel.table["role"] == "pushed"].pivot(index="alpha", columns="sha256", values=["x", "y"])
        panel.axes.plot(pushed["x"].to_numpy(), pushed["y"].to_numpy(), **PATH)
        for role in ("negative", "concept"):
            rows = panel.table[panel.table["role"] == role]
            panel.axes.plot(rows["x"], rows["y"], linestyle="", **POINTS[role])
        panel.axes.plot(pushed["x"].iloc[0], pushed["y"].iloc[0], linestyle="", **START)
        panel.axes.set(xticks=[], yticks=[])
    return figure
