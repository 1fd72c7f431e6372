import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.figures.grid import Grid
from robust_tcav.figures.theme import group_styles, legend_key, marked_controls, wrapped

TECHNIQUES = {"pca": "PCA", "sparse_pca": "sparse PCA", "tsne": "t-SNE", "umap": "UMAP"}
LEGEND_WIDTH = 16  # characters


def draw(embedding: pd.DataFrame) -> Figure:
    return draw_groups(embedding.assign(group=marked_controls(embedding)))


def draw_groups(points: pd.DataFrame) -> Figure:
    """Each `group` has its own mark."""
    styles = group_styles(points)
    table = points.assign(title=points["layer"] + " of " + points["model"], name=points["technique"].map(TECHNIQUES))
    legend = [legend_key(wrapped(group, LEGEND_WIDTH), **style) for group, style in styles.items()]
    figure, panels = Grid("title", "name", "", "", width=2.2, height=2.2, gap=0.15).build(table, legend)
    for panel in panels:
        for group, rows in panel.table.groupby("group", sort=False):
            panel.axes.plot(rows["x"], rows["y"], linestyle="", markersize=3.2, markeredgewidth=0, **styles[group])
        panel.axes.set(xticks=[], yticks=[])
    return figure
