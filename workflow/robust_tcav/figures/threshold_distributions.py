import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from robust_tcav.figures.panels import Layout
from robust_tcav.figures.sensitivities import scale_axis
from robust_tcav.figures.series import titled
from robust_tcav.figures.theme import CONTROL_MARK, INK, METHOD_COLOURS, Style, legend_key
from robust_tcav.tables import leading_series

LIMIT: Style = {"color": "#b2182b", "linewidth": 1.2}


def draw(distributions: pd.DataFrame) -> Figure:
    table = titled(leading_series(distributions))
    is_random = table["source"] == "random CAVs"
    row = (table["concept"] + table["source"].map({"class": "", "noise": ", on noise"})).mask(is_random, "random CAVs")
    table = table.assign(title=table["title"] + ": " + table["measure"], row=row, is_control=is_random)
    table = table.drop_duplicates(["title", "layer", "row", "is_control", "lambda"]).sort_values(
        "is_control", kind="stable"
    )
    legend = [
        legend_key(f"the median (method: {method})", color=METHOD_COLOURS[method])
        for method in table["method"].unique()
    ]
    legend.append(Line2D([], [], label="λ", **LIMIT))
    figure, panels = Layout("title", "layer", "row", "", chance=0).build(table, legend)
    for panel in panels:
        rows = panel.table
        colours = [METHOD_COLOURS[row.method] if row.source == "class" else CONTROL_MARK for row in rows.itertuples()]
        panel.axes.hlines(rows["y"], rows["q025"], rows["q975"], colours, linewidth=1)
        panel.axes.hlines(rows["y"], rows["q25"], rows["q75"], colours, linewidth=4.5)
        panel.axes.scatter(rows["median"], rows["y"], 20, color=colours, edgecolors=INK, zorder=4)
        panel.axes.vlines(rows["lambda"], rows["y"] - 0.5, rows["y"] + 0.5, **LIMIT)
        panel.axes.set_xlabel(rows["measure"].iloc[0])
        scale_axis(panel.axes, rows[["q025", "q25", "q75", "q975", "lambda"]].stack())
    return figure
