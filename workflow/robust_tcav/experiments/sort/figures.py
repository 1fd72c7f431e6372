import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.plotting.photo_sheets import Block, Cell, draw_sheet, with_titles

MEASURES = {"cosine": "cosine to the CAV", "distance": "distance to the concept's mean", "sensitivity": "sensitivity"}


def draw_sort(ranked: pd.DataFrame) -> Figure:
    photos = "{set}, for {class}," if "set" in ranked else "its own images"
    photos = "{set}" if "set" in ranked and (ranked["set"] == ranked["class"]).all() else photos
    table = with_titles(ranked.dropna(subset="photo"), f"{{concept}}: {photos} at {{layer}} of {{model}}")
    return draw_sheet(table, _block)


def _block(title: str, rows: pd.DataFrame) -> Block:
    block = Block(title)
    shown = rows["shown"].iloc[0]
    for measure in (measure for measure in MEASURES if measure in rows):
        ranks = rows[f"{measure}_rank"]
        ends = rows[(ranks <= shown) | (ranks > ranks.max() - shown)].sort_values(ranks.name)
        photos = ends.to_dict("records")
        cells = [Cell(row["photo"], [f"#{row[ranks.name]}: {row[measure]:.3g}", row["file"]]) for row in photos]
        block.rows.append((MEASURES[measure], cells))
    return block


draw_sort_prototypes = draw_sort
