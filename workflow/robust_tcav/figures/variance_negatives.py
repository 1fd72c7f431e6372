import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.figures.grid import Grid
from robust_tcav.figures.theme import INK, SIZE_MARKERS, Style, legend_key


def draw(negatives: pd.DataFrame) -> Figure:
    sizes = sorted(negatives["negative_size"].unique())
    styles: dict[int, Style] = {
        size: {
            "marker": SIZE_MARKERS[place % len(SIZE_MARKERS)],
            "color": INK,
            "markerfacecolor": str(1 - place / max(len(sizes) - 1, 1)),
        }
        for place, size in enumerate(sizes)
    }
    legend = [legend_key(f"the mean of a set of {size}", **style) for size, style in styles.items()]
    table = negatives.assign(title=negatives["control"] + ", in " + negatives["model"])
    grid = Grid("title", "layer", "first principal component", "second", width=2.2, height=2.2)
    figure, panels = grid.build(table, legend)
    for panel in panels:
        by_size = panel.table.groupby("negative_size")
        for size, rows in by_size:
            panel.axes.plot(rows["x"], rows["y"], linestyle="", markersize=5, markeredgewidth=0.9, **styles[size])
        reach = 1.35 * panel.table[["x", "y"]].abs().max().max() or 1
        distances = ", ".join(f"{distance:.3g}" for distance in by_size["distance"].mean())
        panel.axes.text(0.03, 0.97, f"mean distance: {distances}", size=8, va="top", transform=panel.axes.transAxes)
        panel.axes.set(xlim=(-reach, reach), ylim=(-reach, reach))
    return figure
