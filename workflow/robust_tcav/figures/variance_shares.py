import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from robust_tcav.figures.grid import by_question
from robust_tcav.figures.panels import Layout

# Colours that no method has.
CAUSES = {
    "share_negative_set": ("the negative set", "#3b3b58"),
    "share_seed": ("the seed", "#56b4e9"),
    "share_neither": ("neither alone", "#d0d0d0"),
}


def draw(variance: pd.DataFrame) -> Figure:
    table = by_question(variance).assign(
        row=variance["method"] + ", " + variance["negative_size"].astype(str) + " negatives"
    )
    table = table.sort_values("method", key=lambda methods: pd.Series(methods.factorize()[0]), kind="stable")
    layout = Layout("title", "layer", "row", "share of the score's variance", chance=0, least_row_height=0.2)
    figure, panels = layout.build(table, [Patch(label=label, color=colour) for label, colour in CAUSES.values()])
    for panel in panels:
        rows, left = panel.table.dropna(subset="share_seed"), 0
        for column, (_, colour) in CAUSES.items():
            panel.axes.barh(rows["y"], rows[column], 0.72, left, color=colour, linewidth=0)
            left += rows[column]
        for row in panel.table[panel.table["share_seed"].isna()].itertuples():
            reason = "no variance" if row.score_sd == 0 else "too few runs"
            panel.axes.text(0.5, row.y, reason, ha="center", va="center", size=8, color="#777777")
        panel.axes.set(xlim=(0, 1), xticks=[0, 0.5, 1])
    return figure
