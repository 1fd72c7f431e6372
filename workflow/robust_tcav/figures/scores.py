import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.figures.series import draw_by_class, share_axis


def draw(summary: pd.DataFrame, scores: pd.DataFrame, controls: pd.DataFrame) -> Figure:
    figure, panels = draw_by_class(summary, scores, controls, "score", "TCAV score", chance=0.5)
    for panel in panels:
        share_axis(panel)
    return figure
