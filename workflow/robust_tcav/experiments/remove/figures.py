import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.plotting.boundaries import draw_view
from robust_tcav.plotting.panels import RowLayout
from robust_tcav.plotting.refits import draw_refits
from robust_tcav.plotting.theme import INK


def draw_remove(remove: pd.DataFrame, summary: pd.DataFrame) -> Figure:
    return draw_refits(*(table.assign(kind=table["n"].astype(str) + " removed") for table in (remove, summary)))[0]


def draw_remove_spread(spread: pd.DataFrame) -> Figure:
    layout = RowLayout("model", "layer", "concept", "spread, relative to the negatives'", chance=1)
    figure, panels = layout.build(spread, [])
    for panel in panels:
        panel.axes.hlines(panel.table["y"], 1, panel.table["relative_spread"], "#999999", linewidth=1.2)
        panel.axes.scatter(panel.table["relative_spread"], panel.table["y"], 30, color=INK, zorder=3)
    return figure


draw_remove_view = draw_view
