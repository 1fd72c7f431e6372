import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.plotting.photo_sheets import Block, Cell, draw_sheet, with_titles


def draw_dream(dreams: pd.DataFrame) -> Figure:
    is_plain = dreams["is_plain"].astype(bool)
    plain = with_titles(dreams[is_plain], "For comparison: the layer's mean activation, in {model}")
    return draw_sheet(pd.concat([with_titles(dreams[~is_plain], "{concept}, in {model}"), plain]), _block)


def _block(title: str, rows: pd.DataFrame) -> Block:
    block = Block(title)
    for (name, _), of_image in rows.fillna({"set": "noise", "sha256": ""}).groupby(["set", "sha256"], sort=False):
        start = of_image.iloc[0]
        cells = [Cell(start["photo"], [start["file"]]) if start["sha256"] else Cell(None)]
        for row in of_image.itertuples():
            cells.append(Cell(row.picture, [row.layer, f"{row.objective_before:z.1f} → {row.objective:z.1f}"]))
        block.rows.append((f"from {name}", cells))
    return block
