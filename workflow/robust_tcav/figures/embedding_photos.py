import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.experiments.embedding import THUMBNAILS_ACROSS
from robust_tcav.figures.embedding import TECHNIQUES
from robust_tcav.figures.grid import Grid
from robust_tcav.figures.sheets import Cell


def draw(embedding: pd.DataFrame) -> Figure:
    table = embedding[embedding.groupby(["model", "layer"])["photo"].transform("count") > 0]
    table = table.assign(title=table["layer"] + " of " + table["model"], name=table["technique"].map(TECHNIQUES))
    figure, panels = Grid("title", "name", "", "", 2, width=4.4, height=4.4, gap=0.15).build(table, [])
    for panel in panels:
        places = panel.table[["x", "y"]]
        places = (places - places.min()) / (places.max() - places.min()).replace(0, 1) * (THUMBNAILS_ACROSS - 1)
        panel.axes.plot(*places.to_numpy().T, ".", color="#999999", markersize=3, zorder=1)
        for index, photo in panel.table["photo"].dropna().items():
            (x, y), pixels = places.loc[index], Cell(photo).pixels()
            down, across = 0.48 * np.array(pixels.shape[:2]) / max(pixels.shape[:2])
            panel.axes.imshow(pixels, extent=(x - across, x + across, y - down, y + down), aspect="auto", zorder=2)
        limits = (-0.6, THUMBNAILS_ACROSS - 0.4)
        panel.axes.set(xlim=limits, ylim=limits, xticks=[], yticks=[])
    return figure
