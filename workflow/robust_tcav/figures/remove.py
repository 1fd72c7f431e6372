import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.figures.perturbations import draw_refits


def draw(remove: pd.DataFrame, summary: pd.DataFrame) -> Figure:
    return draw_refits(*(table.assign(kind=table["n"].astype(str) + " removed") for table in (remove, summary)))[0]
