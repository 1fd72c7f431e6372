import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from robust_tcav.figures.grid import Grid
from robust_tcav.figures.sheets import with_titles
from robust_tcav.figures.theme import INK, PALETTE, Style

ALPHA = "α, in spreads of the negatives"
PHOTO: Style = {"color": PALETTE[0], "linewidth": 0.6, "alpha": 0.3}
MEAN: Style = {"color": PALETTE[0], "linewidth": 2.2, "marker": "o", "markersize": 3.5, "zorder": 4}
CONTROL: Style = {"color": INK, "linewidth": 1.1, "linestyle": "--", "zorder": 3}
SAME_PUSH = ["model", "set", "class", "layer", "method", "control"]


def draw(photos: pd.DataFrame, summary: pd.DataFrame) -> Figure:
    is_control = summary["is_control"].astype(bool)
    table = with_titles(summary[~is_control], "Probability of {class}: {set} pushed along {concept}, in {model}")
    keys = [("one photo", PHOTO), ("their mean", MEAN), ("their mean along a random CAV", CONTROL)]
    legend = [Line2D([], [], label=label, **style) for label, style in keys]
    figure, panels = Grid("title", "layer", ALPHA, "probability").build(table, legend)
    curves, controls = (
        photos[~photos["is_control"].astype(bool)].groupby([*SAME_PUSH, "concept"]),
        dict(list(summary[is_control].groupby(SAME_PUSH))),
    )
    for panel in panels:
        first = panel.table.iloc[0]
        own = curves.get_group(tuple(first[[*SAME_PUSH, "concept"]]))
        panel.axes.plot(own.pivot(index="alpha", columns="sha256", values="probability"), **PHOTO)
        panel.axes.plot(panel.table["alpha"], panel.table["probability"], **MEAN)
        for _, rows in controls.get(tuple(first[SAME_PUSH]), summary[:0]).groupby("concept"):
            panel.axes.plot(rows["alpha"], rows["probability"], **CONTROL)
        panel.axes.set_ylim(-0.04, 1.04)
    return figure
