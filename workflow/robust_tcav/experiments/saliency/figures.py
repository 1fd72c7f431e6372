import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.plotting.photo_sheets import Block, Cell, draw_sheet, with_titles

TECHNIQUES = {
    "gradient": "gradient",
    "guided": "guided backprop",
    "integrated": "integrated gradients",
    "smoothgrad": "SmoothGrad",
}
BRIGHTEST = 0.99  # a quantile: a few pixels are far above the rest


def draw_saliency(saliency: pd.DataFrame) -> Figure:
    return draw_sheet(with_titles(saliency, "{class}, in {model}"), _block)


def map_cell(row: pd.Series, *lines: str) -> Cell:
    top = float(np.quantile(np.load(row["picture"]), BRIGHTEST))
    return Cell(row["photo"], [TECHNIQUES[row["technique"]], *lines], row["picture"], top)


def _block(title: str, rows: pd.DataFrame) -> Block:
    block = Block(title)
    for (name, _), of_image in rows.groupby(["set", "sha256"], sort=False):
        first = of_image.iloc[0]
        probability = [f"probability {value:.2f}" for value in of_image["probability"][:1].dropna()]
        photo = Cell(first["photo"], [first["file"], *probability])
        block.rows.append((name, [photo, *(map_cell(row) for _, row in of_image.iterrows())]))
    return block
