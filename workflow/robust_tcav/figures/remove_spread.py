import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.figures.panels import Layout
from robust_tcav.figures.theme import INK


def draw(spread: pd.DataFrame) -> Figure:
    figure, panels = Layout("model", "layer", "concept", "spread, relative to the negatives'", chance=1).build(
        spread, []
    )
    for panel in panels:
        panel.axes.hlines(panel.table["y"], 1, panel.table["relative_spread"], "#999999", linewidth=1.2)
        panel.axes.scatter(panel.table["relative_spread"], panel.table["y"], 30, color=INK, zorder=3)
        panel.axes.locator_params("x", nbins=4)
    return figure
