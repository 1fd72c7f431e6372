import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.plotting.boundaries import draw_view
from robust_tcav.plotting.refits import draw_refits
from robust_tcav.plotting.theme import METHOD_COLOURS, Style, line_keys

BASELINE: Style = {"linestyle": ":", "linewidth": 1.1}


def draw_add_noise(add_noise: pd.DataFrame, summary: pd.DataFrame) -> Figure:
    def kinds(table: pd.DataFrame) -> pd.DataFrame:
        betas = table.groupby("n")["beta"].agg(["min", "max"]).map("{:.2f}".format)
        ranges = betas["min"].where(betas["min"] == betas["max"], betas["min"] + "–" + betas["max"])
        return table.assign(kind=table["n"].map(lambda n: f"{n} added (β = {ranges[n]})"))

    keys = line_keys({"the controls' mean": BASELINE | {"color": "#777777"}})
    figure, panels = draw_refits(kinds(add_noise), kinds(summary), keys)
    for panel in panels:
        for method, baseline in panel.table.groupby("method")["baseline"].first().dropna().items():
            panel.axes.axhline(baseline, color=METHOD_COLOURS[method], **BASELINE)
    return figure


draw_add_noise_view = draw_view
