import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.figures.panels import Layout
from robust_tcav.figures.series import Series, share_axis, titled
from robust_tcav.figures.theme import INK


def draw(variance: pd.DataFrame) -> Figure:
    series = Series(variance)
    layout = Layout("title", "layer", "concept", "TCAV score", chance=0.5, marks_per_row=len(series))
    figure, panels = layout.build(titled(variance), series.legend())
    for panel in panels:
        for rows, colour, marker in series.within(panel):
            panel.axes.hlines(rows["y"], rows["score_low"], rows["score_high"], [colour], linewidth=1.6)
            panel.axes.scatter(rows["score_mean"], rows["y"], 26, marker=marker, color=colour, edgecolors=INK, zorder=4)
        share_axis(panel)
    return figure
