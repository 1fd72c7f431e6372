import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.figures.perturbations import draw_refits


def draw(leave_one_out: pd.DataFrame) -> Figure:
    table = leave_one_out.assign(kind=leave_one_out["role"] + " photo left out")
    return draw_refits(table)[0]
