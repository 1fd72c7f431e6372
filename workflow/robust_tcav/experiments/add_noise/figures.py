import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from robust_tcav.plotting.boundaries import draw_view
from robust_tcav.plotting.refits import draw_refits
from robust_tcav.plotting.theme import METHOD_COLOURS, Style

BASELINE: Style = {"linestyle": ":", "linewidth": 1.1}


def draw_add_noise(add_noise: pd.DataFrame, summary: pd.DataFrame) -> Figure:
    def kinds(table: pd.DataFrame) -> pd.DataFrame:
        betas = table.groupby("n")["beta"].agg(
            lambda beta: "–".join(dict.fromkeys(f"{b:.2f}" for b in (beta.min(), beta.max())))
        )
        return table.assign(kind=table["n"].map(lambda n: f"{n} added (β = {betas[n]})"))

    key = Line2D([], [], label="the controls' mean", color="#777777", **BASELINE)
    figure, panels = draw_refits(kinds(add_noise), kinds(summary), [key])
    for panel in panels:
        for method, baseline in panel.table.groupby("method")["baseline"].first().dropna().items():
            panel.axes.axhline(baseline, color=METHOD_COLOURS[method], **BASELINE)
    return figure


draw_add_noise_view = draw_view
