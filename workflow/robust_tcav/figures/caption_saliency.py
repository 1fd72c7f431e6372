import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.figures.caption_truth import TRUTHS
from robust_tcav.figures.saliency import map_cell
from robust_tcav.figures.sheets import Block, Cell, draw_sheet


def draw(maps: pd.DataFrame) -> Figure:
    networks = maps.groupby("model", sort=False)
    return draw_sheet((_block(model, rows) for model, rows in networks), len(networks))


def _block(model: str, rows: pd.DataFrame) -> Block:
    block = Block(f"{model}: {TRUTHS[rows['true_cue'].iloc[0]]}")
    for name, own in rows.groupby("class", sort=False):
        first = own.iloc[0]
        cells = [Cell(first["photo"], [f"TCAV at {first['layer']}:", f"the {first['tcav_cue']}"])]
        for _, row in own[own["sha256"] == first["sha256"]].iterrows():
            cells.append(map_cell(row, f"{row['caption_share']:.0%} on the caption"))
        block.rows.append((name, cells))
    return block
