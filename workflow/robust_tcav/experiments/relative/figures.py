import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.plotting.page import CHARACTER, Page, blank_figure
from robust_tcav.plotting.panels import MOST_ROWS
from robust_tcav.plotting.photo_sheets import with_titles
from robust_tcav.plotting.theme import INK, wrapped
from robust_tcav.tcav.figures import draw_alignment

CELL, NUMBERS = 0.4, 0.3  # inches
MOST_NUMBERS = 1600
NAME_WIDTH = 28  # characters


def draw_relative(summary: pd.DataFrame, scores: pd.DataFrame) -> Figure:
    if summary.empty:
        return blank_figure()
    # A relative CAV has no controls, and its negative size is not a choice.
    summary = summary.assign(negative_size=0, control=None, control_score_mean=np.nan, control_accuracy=np.nan)
    return draw_alignment(summary, scores.assign(negative_size=0), scores[:0])


def draw_relative_cosines(cosines: pd.DataFrame) -> Figure:
    if cosines.empty:
        return blank_figure()
    first = cosines["concept"].unique()[:MOST_ROWS]
    part = (
        f": {len(first)} of {cosines['concept'].nunique()} concepts"
        if len(first) < cosines["concept"].nunique()
        else ""
    )
    shown = cosines[cosines["concept"].isin(first) & cosines["other"].isin(first)]
    every = list(with_titles(shown, "{layer} of {model}" + part).groupby("title", sort=False))
    matrices = every[: MOST_NUMBERS // len(first) ** 2]
    left = 0.6 + CHARACTER * min(NAME_WIDTH, cosines["concept"].str.len().max())
    page = Page(left + CELL * max(rows["concept"].nunique() for _, rows in matrices) + 0.2)
    for title, rows in matrices:
        page.add_title(title)
        names = list(rows["concept"].unique())
        matrix = rows.pivot(index="concept", columns="other", values="cosine").loc[names, names]
        axes = page.add_axes(left, CELL * len(names), CELL * len(names))
        page.top += CELL * len(names) + NUMBERS
        axes.imshow(matrix, cmap="RdBu", vmin=-1, vmax=1, aspect="auto")
        for (row, column), cosine in np.ndenumerate(matrix.to_numpy()):
            if np.isfinite(cosine):
                colour = "white" if abs(cosine) > 0.6 else INK
                axes.text(column, row, f"{cosine:z.2f}", ha="center", va="center", size=7.5, color=colour)
        numbers = range(1, len(names) + 1)
        axes.set_xticks(range(len(names)), map(str, numbers))
        axes.set_yticks(range(len(names)), [f"{wrapped(name, NAME_WIDTH)}  {n}" for n, name in enumerate(names, 1)])
        axes.grid(False)
    return page.finish(len(every) - len(matrices))
