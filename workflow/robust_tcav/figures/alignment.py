import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.figures.panels import Layout
from robust_tcav.figures.series import Series, runs_and_means
from robust_tcav.figures.theme import INK


def draw(summary: pd.DataFrame, scores: pd.DataFrame, controls: pd.DataFrame) -> Figure:
    series = Series(summary)
    layout = Layout("title", "layer", "concept", "alignment", chance=0, marks_per_row=len(series))
    figure, panels = layout.build(runs_and_means(summary, scores, controls), series.legend(verdicts=True))
    for panel in panels:
        series.draw_runs(panel, "alignment", verdicts=True)
        for rows, _, _ in series.within(panel):
            means = rows[rows["is_mean"]]
            panel.axes.hlines(means["y"], means["alignment_low"], means["alignment_high"], INK, linewidth=1.2, zorder=3)
        panel.axes.locator_params("x", nbins=4)
    return figure
