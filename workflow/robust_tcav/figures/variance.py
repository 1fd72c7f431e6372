import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.figures.panels import Layout
from robust_tcav.figures.series import Series, titled
from robust_tcav.figures.theme import INK


def draw(variance: pd.DataFrame, controls: pd.DataFrame) -> Figure:
    series, parts = Series(variance), [variance.assign(is_control=False)]
    parts += [controls.assign(concept=controls["concept"] + " (control)", is_control=True)] if len(controls) else []
    layout = Layout("title", "layer", "concept", "standard deviation of the score", chance=0, marks_per_row=len(series))
    table = titled(pd.concat(parts, ignore_index=True))
    figure, panels = layout.build(table, series.legend())
    widest = max(table["score_sd"].fillna(0).max(), 0.05)
    for panel in panels:
        for rows, colour, marker in series.within(panel):
            panel.axes.hlines(rows["y"], 0, rows["score_sd"], [colour], linewidth=1.4)
            panel.axes.scatter(rows["score_sd"], rows["y"], 26, marker=marker, color=colour, edgecolors=INK, zorder=4)
        panel.axes.set_xlim(-0.04 * widest, 1.06 * widest)
        panel.axes.locator_params("x", nbins=4)
    return figure
