import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.plotting.photo_sheets import Block, Cell, draw_sheet, with_titles

OPACITY = 0.7
MOST_PHOTOS = 16  # of a concept


def draw_maps(maps: pd.DataFrame) -> Figure:
    return draw_sheet(with_titles(maps, "{concept}, in {model}"), _block)


def _block(title: str, rows: pd.DataFrame) -> Block:
    photos = rows.drop_duplicates(["set", "sha256"])
    if len(photos) > MOST_PHOTOS:
        title = f"{title}: the first {MOST_PHOTOS} of {len(photos)} images"
        photos = photos[:MOST_PHOTOS]
    block = Block(title, [("photo", [Cell(row.photo, [row.set, row.file]) for row in photos.itertuples()])])
    for layer, at_layer in photos[["set", "sha256"]].merge(rows).groupby("layer", sort=False):
        # Never below 1, or an image without the concept would glow as much as one with it.
        top = max(1, at_layer["peak"].median())
        cells = [Cell(row.photo, [f"peak {row.peak:.1f}"], row.picture, top, OPACITY) for row in at_layer.itertuples()]
        block.rows.append((layer, cells))
    return block
