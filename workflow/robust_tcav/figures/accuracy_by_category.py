import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from robust_tcav.figures.embedding import LEGEND_WIDTH
from robust_tcav.figures.panels import Layout
from robust_tcav.figures.series import share_axis
from robust_tcav.figures.theme import group_styles, marked_controls, wrapped
from robust_tcav.tables import leading_series


def draw(accuracy: pd.DataFrame) -> Figure:
    table = leading_series(accuracy)
    table = table.assign(group=marked_controls(table), category=table["category"].fillna("no category"))
    styles, concepts = group_styles(table), table[~table["is_control"]]
    controls = (
        table[table["is_control"]]
        .drop(columns="category")
        .merge(concepts[["model", "control", "category"]].drop_duplicates())
    )
    legend = [Line2D([], [], label=wrapped(name, LEGEND_WIDTH), **style) for name, style in styles.items()]
    layout = Layout("model", "category", "layer", "held-out balanced accuracy", chance=0.5, least_row_height=0.5)
    figure, panels = layout.build(pd.concat([concepts, controls]).drop(columns="is_control"), legend)
    for panel in panels:
        lines = panel.table.groupby("group", sort=False)
        for place, (name, rows) in enumerate(lines):
            y = rows["y"] + 0.6 * ((place + 0.5) / len(lines) - 0.5)
            panel.axes.errorbar(rows["accuracy"], y, xerr=rows["accuracy_sd"], linewidth=1, ms=4, **styles[name])
        share_axis(panel)
    return figure
