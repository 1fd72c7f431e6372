import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.plotting.page import blank_figure
from robust_tcav.plotting.photo_sheets import Block, Cell, draw_sheet, with_titles


def draw_latent(photos: pd.DataFrame, axes: pd.DataFrame) -> Figure:
    if axes.empty:
        return blank_figure()
    table = photos.dropna(subset="photo").merge(axes)
    table["name"] = (
        table["concept"].astype(object).where(table["class"].isna(), "the class " + table["class"].fillna(""))
    )
    return draw_sheet(with_titles(table, "{name}, at {layer} of {model}"), _block)


def _block(title: str, photos: pd.DataFrame) -> Block:
    block = Block(title)
    for (axis, share, stability), rows in photos.groupby(["axis", "share", "stability"]):
        cells = [Cell(row.photo, [f"{row.position:+z.1f}".replace("-", "−"), row.file]) for row in rows.itertuples()]
        block.rows.append(([f"axis {axis}", f"{share:z.0%} of the variance", f"stability {stability:.2f}"], cells))
    return block
