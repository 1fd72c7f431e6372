import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.experiments.embedding.experiment import THUMBNAILS_ACROSS
from robust_tcav.plotting.boundaries import POINTS, draw_boundaries
from robust_tcav.plotting.grid import Grid
from robust_tcav.plotting.photo_sheets import Cell, with_titles
from robust_tcav.plotting.theme import LEGEND_WIDTH, METHOD_COLOURS, group_styles, legend_key, marked_controls, wrapped

TECHNIQUES = {"pca": "PCA", "sparse_pca": "sparse PCA", "tsne": "t-SNE", "umap": "UMAP"}


def draw_embedding(embedding: pd.DataFrame, groups: pd.Series | None = None) -> Figure:
    """Each of the `groups`, by default the concepts, has its own mark."""
    points = embedding.assign(group=marked_controls(embedding) if groups is None else groups)
    styles = group_styles(points)
    table = points.assign(title=points["layer"] + " of " + points["model"], name=points["technique"].map(TECHNIQUES))
    legend = [legend_key(wrapped(group, LEGEND_WIDTH), **style) for group, style in styles.items()]
    figure, panels = Grid("title", "name", "", "", width=2.2, height=2.2, gap=0.15).build(table, legend)
    for panel in panels:
        for group, rows in panel.table.groupby("group", sort=False):
            panel.axes.plot(rows["x"], rows["y"], linestyle="", markersize=3.2, markeredgewidth=0, **styles[group])
        panel.axes.set(xticks=[], yticks=[])
    return figure


def draw_embedding_categories(embedding: pd.DataFrame, _: pd.DataFrame) -> Figure:
    """Only a study with categories has the second table, and so this figure."""
    without = marked_controls(embedding).where(embedding["is_control"], "no category")
    return draw_embedding(embedding, embedding["category"].fillna(without))


def draw_embedding_photos(embedding: pd.DataFrame) -> Figure:
    table = embedding[embedding.groupby(["model", "layer"])["photo"].transform("count") > 0]
    table = table.assign(title=table["layer"] + " of " + table["model"], name=table["technique"].map(TECHNIQUES))
    figure, panels = Grid("title", "name", "", "", 2, width=4.4, height=4.4, gap=0.15).build(table, [])
    for panel in panels:
        places = panel.table[["x", "y"]]
        places = (places - places.min()) / (places.max() - places.min()).replace(0, 1) * (THUMBNAILS_ACROSS - 1)
        panel.axes.plot(*places.to_numpy().T, ".", color="#999999", markersize=3, zorder=1)
        for index, photo in panel.table["photo"].dropna().items():
            (x, y) = places.loc[index]
            pixels = Cell(photo).pixels()
            down, across = 0.48 * np.array(pixels.shape[:2]) / max(pixels.shape[:2])
            panel.axes.imshow(pixels, extent=(x - across, x + across, y - down, y + down), aspect="auto", zorder=2)
        limits = (-0.6, THUMBNAILS_ACROSS - 0.4)
        panel.axes.set(xlim=limits, ylim=limits, xticks=[], yticks=[])
    return figure


def draw_embedding_cavs(views: pd.DataFrame) -> Figure:
    table = with_titles(views, "{concept}, in {model}")
    table["name"] = table["technique"].map(TECHNIQUES).astype(str) + " of " + table["layer"]
    legend = [legend_key(**POINTS[role]) for role in ("concept", "negative")]
    figure, panels = Grid("title", "name", "", "", 6, width=1.5, height=1.5, gap=0.15).build(table, legend)
    for panel in panels:
        first = panel.table.iloc[0]
        line = first[["cav_x", "cav_y", "bias"]].to_numpy(float)
        style = {"color": METHOD_COLOURS[first["method"]], "linewidth": 1.6}
        length = np.hypot(*line[:2])
        draw_boundaries(panel.axes, panel.table, [(tuple(line / length), style)] if length else [])
        panel.axes.set_xlabel(f"holds {first['in_plane'] ** 2:.0%} of the CAV")
    return figure
