"""Expected and rejected concepts against their minimum."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from robust_tcav.core.tables import QUESTION, Table
from robust_tcav.plotting.panels import RowLayout
from robust_tcav.plotting.theme import BAND, INK, legend_key

OUTCOMES = {
    "above": ("above the minimum", "D", INK),
    "below": ("below it", "o", "#8a939c"),
    "inconclusive": ("inconclusive", "o", "white"),
}


def draw_expectations(expectations: Table, ranking: Table) -> Figure:
    table = expectations[[*QUESTION, "expectation", "outcome"]].drop_duplicates().merge(ranking)
    table["row"] = table["concept"] + table["expectation"].map({"expects": " (expected)", "rejects": " (rejected)"})
    legend = [legend_key(label, marker, color=INK, markerfacecolor=face) for label, marker, face in OUTCOMES.values()]
    band = Patch(color=BAND, label="too small to matter")
    figure, panels = RowLayout("class", "model", "row", "reliance", chance=0).build(table, [*legend, band])
    for panel in panels:
        rows = panel.table
        minimum = panel.table["min_reliance"].iloc[0]
        of_class = table[table["class"] == rows["class"].iloc[0]]  # on one scale, so that models can be compared
        ends = pd.concat([of_class["reliance_low"], of_class["reliance_high"]]).dropna()
        panel.axes.update_datalim([(end, 0) for end in [0, *ends]], updatey=False)
        panel.axes.axvspan(-minimum, minimum, color=BAND, linewidth=0, zorder=0)
        panel.axes.hlines(rows["y"], rows["reliance_low"], rows["reliance_high"], INK, linewidth=1.2, zorder=3)
        for outcome, with_outcome in rows.groupby("outcome"):
            _, marker, face = OUTCOMES[outcome]
            panel.draw_marks(with_outcome["reliance"], with_outcome["y"], marker, face)
    return figure
