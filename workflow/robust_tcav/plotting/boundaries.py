"""Images in a plane, with CAVs and their boundaries."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from robust_tcav.core.tables import Table, at_middle_layer
from robust_tcav.plotting.grid import Grid, by_question
from robust_tcav.plotting.theme import INK, METHOD_COLOURS, Style, legend_key, line_keys

POINTS: dict[str, Style] = {
    "class": {"label": "class image", "marker": ".", "color": "#56b4e9", "markersize": 3.5},
    "negative": {"label": "negative", "marker": "s", "color": "#b5b5b5", "markersize": 3},
    "concept": {"label": "concept", "marker": "o", "color": "#444444", "markersize": 3},
    "removed": {"label": "removed", "marker": "x", "color": "#b2182b", "markersize": 5, "markeredgewidth": 1.1},
    "added": {"label": "added to the concept", "marker": "P", "color": "#b2182b", "markersize": 4.5},
}
BEFORE: Style = {"color": INK, "linestyle": "--", "linewidth": 0.9}


def draw_view(view: Table) -> Figure:
    table = by_question(at_middle_layer(view))
    table["title"] += ", at " + table["layer"] + (", n = " + table["n"].astype(str) if "n" in table else "")
    degrees = np.degrees(np.arccos(table["cosine"].astype(float)))
    table["label"] = table["method"] + degrees.map(": {:.0f}°".format).astype(str)
    grid = Grid("title", "label", "along the first CAV", "across it", 6, width=1.5, height=1.5, gap=0.15)
    figure, panels = grid.build(table, view_legend(table))
    for panel in panels:
        cosine, offset, method = panel.table.iloc[0][["cosine", "offset", "method"]]
        draw_change(panel.axes, panel.table, (1, 0, 0), (cosine, np.sqrt(1 - cosine**2), offset), method)
    return figure


def view_legend(points: Table) -> list[Line2D]:
    keys = [legend_key(**style) for role, style in POINTS.items() if role in set(points["role"])]
    return keys + line_keys({"before": BEFORE, "after, in the method's colour": {"color": "#777777", "linewidth": 1.6}})


def draw_change(axes: Axes, points: Table, before: tuple[float, ...], after: tuple[float, ...], method: str) -> None:
    draw_boundaries(axes, points, [(before, BEFORE), (after, {"color": METHOD_COLOURS[method], "linewidth": 1.6})])


def draw_boundaries(axes: Axes, points: Table, boundaries: list[tuple[tuple[float, ...], Style]]) -> None:
    """A boundary is a unit CAV's x and y, and its bias. Both axes have one scale, so that angles are true."""
    for role, style in POINTS.items():
        axes.plot(*points.loc[points["role"] == role, ["x", "y"]].to_numpy().T, linestyle="", **style)
    low = points[["x", "y"]].min().to_numpy()
    high = points[["x", "y"]].max().to_numpy()
    centre = (low + high) / 2
    reach = 0.58 * (high - low).max() or 1
    for (*normal, bias), style in boundaries:
        cav = np.array(normal)
        foot = centre - (cav @ centre + bias) * cav
        axes.axline(tuple(foot), tuple(foot + reach * cav[::-1] * [-1, 1]), zorder=3, **style)
        arrow = {"arrowstyle": "-|>", "shrinkA": 0, "shrinkB": 0} | style | {"linestyle": "-"}
        axes.annotate("", tuple(foot + 0.5 * reach * cav), tuple(foot), arrowprops=arrow)
    xlim, ylim = np.add.outer(centre, [-reach, reach])
    axes.set(xlim=xlim, ylim=ylim, xticks=[], yticks=[])
