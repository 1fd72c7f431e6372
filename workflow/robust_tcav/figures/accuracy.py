import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.figures.panels import Layout
from robust_tcav.figures.series import Series, runs_and_means, share_axis

CAV = ["model", "concept", "layer", "method", "negative_size", "negative_set", "seed", "is_mean"]


def draw(summary: pd.DataFrame, scores: pd.DataFrame, controls: pd.DataFrame) -> Figure:
    series = Series(summary)
    marks = runs_and_means(summary, scores, controls).drop_duplicates(CAV)  # a CAV is the same for every class
    layout = Layout("model", "concept", "layer", "held-out balanced accuracy", chance=0.5, marks_per_row=len(series))
    figure, panels = layout.build(marks, series.legend())
    for panel in panels:
        series.draw_runs(panel, "accuracy")
        share_axis(panel)
        if panel.table["accuracy"].isna().all():
            panel.axes.text(
                0.5,
                0.5,
                "not measured",
                ha="center",
                va="center",
                transform=panel.axes.transAxes,
                backgroundcolor="white",
            )
    return figure
