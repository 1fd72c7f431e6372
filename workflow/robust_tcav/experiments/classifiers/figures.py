import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.plotting.boundaries import draw_change, view_legend
from robust_tcav.plotting.grid import Grid


def draw_classifiers(classifiers: pd.DataFrame, points: pd.DataFrame) -> Figure:
    table = points.merge(classifiers, on="method")
    label = table["method"] + " turns " + table["degrees"].map("{:.1f}°".format)
    table = table.assign(title="Without its most influential concept point", label=label)
    figure, panels = Grid("title", "label", "", "", 3, width=2.3, height=2.3, gap=0.2).build(table, view_legend(table))
    for panel in panels:
        row = panel.table.iloc[0]
        before = row["original_cav_x"], row["original_cav_y"], row["original_bias"]
        after = row["cav_x"], row["cav_y"], row["bias"]
        draw_change(panel.axes, panel.table, before, after, row["method"])
    return figure
