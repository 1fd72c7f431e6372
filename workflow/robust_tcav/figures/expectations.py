import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from robust_tcav.figures.panels import Layout
from robust_tcav.figures.series import titled
from robust_tcav.figures.theme import INK, legend_key

BAND = "#e3e6ea"
OUTCOMES = {
    "above": ("above the minimum", "D", INK),
    "below": ("shown to be below it", "o", "#8a939c"),
    "inconclusive": ("inconclusive", "o", "white"),
}


def draw(expectations: pd.DataFrame) -> Figure:
    kinds = expectations["expectation"].map({"expects": " (expected)", "rejects": " (rejected)"})
    table = titled(expectations).assign(row=expectations["concept"] + kinds)
    legend = [legend_key(label, marker, color=INK, markerfacecolor=face) for label, marker, face in OUTCOMES.values()]
    band = Patch(color=BAND, label="too small to matter")
    figure, panels = Layout("title", "layer", "row", "alignment", chance=0).build(table, [*legend, band])
    for panel in panels:
        rows, minimum = panel.table, panel.table["min_alignment"].iloc[0]
        same_layer = table[table["layer"] == rows["layer"].iloc[0]]  # on one scale, so that models can be compared
        ends = pd.concat([same_layer["alignment_low"], same_layer["alignment_high"]]).dropna()
        panel.axes.update_datalim([(end, 0) for end in [0, *ends]], updatey=False)
        panel.axes.axvspan(-minimum, minimum, color=BAND, linewidth=0, zorder=0)
        panel.axes.hlines(rows["y"], rows["alignment_low"], rows["alignment_high"], INK, linewidth=1.2, zorder=3)
        for outcome, own in rows.groupby("layer_outcome"):
            _, marker, face = OUTCOMES[outcome]
            panel.axes.scatter(own["alignment"], own["y"], 26, marker=marker, color=face, edgecolors=INK, zorder=4)
        panel.axes.locator_params("x", nbins=4)
    return figure
