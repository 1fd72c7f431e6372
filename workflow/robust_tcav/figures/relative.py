import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.figures import alignment
from robust_tcav.figures.panels import blank_figure


def draw(summary: pd.DataFrame, scores: pd.DataFrame) -> Figure:
    if summary.empty:
        return blank_figure()
    # A relative CAV has no controls, and its negative size is not a choice.
    summary = summary.assign(negative_size=0, control=None, control_score_mean=np.nan, control_accuracy=np.nan)
    return alignment.draw(summary, scores.assign(negative_size=0), scores[:0])
