import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.figures.panels import Layout
from robust_tcav.figures.series import Series


def draw(fit: pd.DataFrame) -> Figure:
    table = fit.dropna(subset="fit").drop_duplicates(["model", "concept", "method", "sha256"])
    table = table.assign(panel="averaged over the layers", negative_size=0)
    series = Series(table)
    layout = Layout("model", "panel", "concept", "out-of-fold margin", chance=0, marks_per_row=len(series))
    figure, panels = layout.build(table, series.legend())
    for panel in panels:
        for rows, colour, _ in series.within(panel):
            series.draw_dots(panel, rows[rows["fit"] >= 0], "fit", colour)
            outside = rows[rows["fit"] < 0]
            panel.axes.scatter(outside["fit"], outside["y"], 20, color=colour, marker="x", linewidths=1.1, zorder=3)
    return figure
