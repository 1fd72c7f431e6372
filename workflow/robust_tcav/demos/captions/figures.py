import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from robust_tcav.core.tables import leading_series
from robust_tcav.experiments.saliency.figures import map_cell
from robust_tcav.plotting.panels import RowLayout
from robust_tcav.plotting.photo_sheets import Block, Cell, draw_sheet
from robust_tcav.plotting.theme import INK, PALETTE

# Colours that no method has.
CUES = {"picture": (PALETTE[9], "o", -0.17), "caption": (PALETTE[8], "s", 0.17)}
TRUTHS = {
    "picture": "known to use the picture",
    "caption": "known to use the caption",
    "both": "may use both",
    "unknown": "its cue is unknown",
}


def draw_caption_truth(caption_truth: pd.DataFrame) -> Figure:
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
    figure, panels = RowLayout("title", "layer", "class", "alignment", chance=0).build(table, legend)
    for panel in panels:
        for cue, (_, _, offset) in CUES.items():
            rows, y = panel.table, panel.table["y"] + offset
            panel.axes.hlines(y, rows[f"{cue}_alignment_low"], rows[f"{cue}_alignment_high"], INK, linewidth=1.2)
            panel.axes.plot(rows[f"{cue}_alignment"], y, **styles[cue])
        panel.axes.locator_params("x", nbins=4)
    return figure


def draw_caption_saliency(maps: pd.DataFrame) -> Figure:
    networks = maps.groupby("model", sort=False)
    return draw_sheet((_network_block(model, rows) for model, rows in networks), len(networks))


def _network_block(model: str, rows: pd.DataFrame) -> Block:
    block = Block(f"{model}: {TRUTHS[rows['true_cue'].iloc[0]]}")
    for name, own in rows.groupby("class", sort=False):
        first = own.iloc[0]
        cells = [Cell(first["photo"], [f"TCAV at {first['layer']}:", f"the {first['tcav_cue']}"])]
        for _, row in own[own["sha256"] == first["sha256"]].iterrows():
            cells.append(map_cell(row, f"{row['caption_share']:.0%} on the caption"))
        block.rows.append((name, cells))
    return block
