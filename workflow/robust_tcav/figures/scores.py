import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.figures.series import draw_by_class


def draw(summary: pd.DataFrame, scores: pd.DataFrame, controls: pd.DataFrame) -> Figure:
    figure, panels = draw_by_class(summary, scores, controls, "score", "TCAV score", chance=0.5)
    for panel in panels:
        panel.axes.set(xlim=(-0.05, 1.05), xticks=[0, 0.25, 0.5, 0.75, 1])
    return figure
