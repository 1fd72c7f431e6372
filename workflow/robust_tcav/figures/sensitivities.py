import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from robust_tcav.figures.panels import Layout
from robust_tcav.figures.series import Series, titled
from robust_tcav.figures.theme import INK


def draw(sensitivities: pd.DataFrame) -> Figure:
    series = Series(sensitivities)
    layout = Layout("title", "layer", "concept", "sensitivity", chance=0, marks_per_row=len(series))
    figure, panels = layout.build(titled(sensitivities), series.legend())
    for panel in panels:
        for rows, colour, marker in series.within(panel):
            series.draw_dots(panel, rows, "sensitivity", colour)
            low, median, high = (rows.groupby("y")["sensitivity"].quantile(share) for share in (0.25, 0.5, 0.75))
            panel.axes.hlines(median.index, low, high, INK, linewidth=1.6, zorder=3)
            panel.axes.scatter(median, median.index, 22, marker=marker, color=colour, edgecolors=INK, zorder=4)
        scale_axis(panel.axes, panel.table["sensitivity"])
    return figure


def scale_axis(axes: Axes, values: pd.Series) -> None:
    """Linear, or logarithmic away from 0 where a few values dwarf the rest."""
    sizes = values.abs()
    sizes = sizes[sizes > 0]
    if sizes.empty:
        return
    widest = sizes.max()
    typical = max(sizes.median(), widest * 1e-12)
    if widest < 30 * typical:
        axes.set_xlim(-1.1 * widest, 1.1 * widest)
        ticks = [float(f"{0.75 * widest:.1g}")]
    else:
        inner, outer = 10 ** np.floor(np.log10([typical, widest]))
        axes.set_xscale("symlog", linthresh=inner)
        axes.set_xlim(-2 * widest, 2 * widest)
        ticks = [outer, 10 ** np.floor(np.log10(inner * outer) / 2 - 0.5)]
    ticks = [0, *ticks, *(-tick for tick in ticks)]
    axes.set_xticks(ticks, [f"{tick:.1g}".replace("e-0", "e-").replace("-", "−") for tick in ticks], size=7.5)
    axes.set_xticks([], minor=True)
