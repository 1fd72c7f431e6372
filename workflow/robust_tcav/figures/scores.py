import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.figures.panels import Layout
from robust_tcav.figures.series import Series, runs_and_means


def draw(summary: pd.DataFrame, scores: pd.DataFrame, controls: pd.DataFrame) -> Figure:
    series = Series(summary)
    layout = Layout("title", "layer", "concept", "TCAV score", chance=0.5, marks_per_row=len(series))
    figure, panels = layout.build(runs_and_means(summary, scores, controls), series.legend(verdicts=True))
    for panel in panels:
        series.draw_runs(panel, "score", verdicts=True)
        panel.axes.set(xlim=(-0.05, 1.05), xticks=[0, 0.25, 0.5, 0.75, 1])
    return figure
