import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from robust_tcav.figures.panels import Layout
from robust_tcav.figures.theme import INK, PALETTE
from robust_tcav.tables import leading_series

# Colours that no method has.
CUES = {"picture": (PALETTE[9], "o", -0.17), "caption": (PALETTE[8], "s", 0.17)}
TRUTHS = {
    "picture": "known to use the picture",
    "caption": "known to use the caption",
    "both": "may use both",
    "unknown": "its cue is unknown",
}


def draw(caption_truth: pd.DataFrame) -> Figure:
    table = leading_series(caption_truth)
    accuracy = table["accuracy_without_captions"].map("{:.0%}".format)
    table = table.assign(
        title=table["model"] + ": " + table["true_cue"].map(TRUTHS) + " (" + accuracy + " right without captions)"
    )
    styles = {
        cue: {"marker": marker, "markersize": 6, "markerfacecolor": colour, "markeredgecolor": INK, "linestyle": ""}
        for cue, (colour, marker, _) in CUES.items()
    }
    legend = [Line2D([], [], label=f"the class's own {cue}", **style) for cue, style in styles.items()]
    figure, panels = Layout("title", "layer", "class", "alignment", chance=0).build(table, legend)
    for panel in panels:
        for cue, (_, _, offset) in CUES.items():
            rows, y = panel.table, panel.table["y"] + offset
            panel.axes.hlines(y, rows[f"{cue}_alignment_low"], rows[f"{cue}_alignment_high"], INK, linewidth=1.2)
            panel.axes.plot(rows[f"{cue}_alignment"], y, **styles[cue])
        panel.axes.locator_params("x", nbins=4)
    return figure
