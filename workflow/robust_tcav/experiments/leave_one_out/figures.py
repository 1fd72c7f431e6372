import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.plotting.boundaries import draw_view
from robust_tcav.plotting.panels import RowLayout
from robust_tcav.plotting.refits import draw_refits
from robust_tcav.plotting.series import Series


def draw_leave_one_out(leave_one_out: pd.DataFrame) -> Figure:
    return draw_refits(leave_one_out.assign(kind=leave_one_out["role"] + " image left out"))[0]


def draw_leave_one_out_fit(fit: pd.DataFrame) -> Figure:
    table = fit.dropna(subset="fit").drop_duplicates(["model", "concept", "method", "sha256"])
    table = table.assign(panel="averaged over the layers", negative_size=0)
    series = Series(table)
    layout = RowLayout("model", "panel", "concept", "out-of-fold margin", chance=0)
    figure, panels = series.lay_out(layout, table)
    for panel in panels:
        for rows, colour, _ in series.within(panel):
            series.draw_dots(panel, rows[rows["fit"] >= 0], "fit", colour)
            outside = rows[rows["fit"] < 0]
            panel.axes.scatter(outside["fit"], outside["y"], 20, color=colour, marker="x", linewidths=1.1, zorder=3)
    return figure


draw_leave_one_out_view = draw_view
