import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.figures.embedding import TECHNIQUES
from robust_tcav.figures.grid import Grid
from robust_tcav.figures.sheets import with_titles
from robust_tcav.figures.theme import METHOD_COLOURS, legend_key
from robust_tcav.figures.view import POINTS, draw_boundaries


def draw(views: pd.DataFrame) -> Figure:
    table = with_titles(views, "{concept}, in {model}")
    table["name"] = table["technique"].map(TECHNIQUES).astype(str) + " of " + table["layer"]
    legend = [legend_key(**POINTS[role]) for role in ("concept", "negative")]
    figure, panels = Grid("title", "name", "", "", 6, width=1.5, height=1.5, gap=0.15).build(table, legend)
    for panel in panels:
        first = panel.table.iloc[0]
        line = first[["cav_x", "cav_y", "bias"]].to_numpy(float)
        style = {"color": METHOD_COLOURS[first["method"]], "linewidth": 1.6}
        length = np.hypot(*line[:2])
        draw_boundaries(panel.axes, panel.table, [(tuple(line / length), style)] if length else [])
        panel.axes.set_xlabel(f"holds {first['in_plane'] ** 2:.0%} of the CAV")
    return figure
