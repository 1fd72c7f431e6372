import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.figures.embedding import draw_groups
from robust_tcav.figures.theme import marked_controls


def draw(embedding: pd.DataFrame, _: pd.DataFrame) -> Figure:
    """Only a study with categories has the second table, and so this figure."""
    without = marked_controls(embedding).where(embedding["is_control"], "no category")
    return draw_groups(embedding.assign(group=embedding["category"].fillna(without)))
