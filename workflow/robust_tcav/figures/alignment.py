import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.figures.series import Series, draw_by_class
from robust_tcav.figures.theme import INK


def draw(summary: pd.DataFrame, scores: pd.DataFrame, controls: pd.DataFrame) -> Figure:
    figure, panels = draw_by_class(summary, scores, controls, "alignment", "alignment", chance=0)
    series = Series(summary)
    for panel in panels:
        for rows, _, _ in series.within(panel):
            means = rows[rows["is_mean"]]
            panel.axes.hlines(means["y"], means["alignment_low"], means["alignment_high"], INK, linewidth=1.2, zorder=3)
        panel.axes.locator_params("x", nbins=4)
    return figure
