from matplotlib.figure import Figure

from robust_tcav.core.tables import Table, leading_series
from robust_tcav.experiments.saliency.figures import map_cell
from robust_tcav.plotting.panels import RowLayout
from robust_tcav.plotting.photo_sheets import Block, Cell, draw_sheet
from robust_tcav.plotting.theme import INK, PALETTE, line_keys

# Colours that no method has.
CUES = {"picture": (PALETTE[9], "o", -0.17), "caption": (PALETTE[8], "s", 0.17)}
TRUTHS = {
    "picture": "known to use the picture",
    "caption": "known to use the caption",
    "both": "may use both",
    "unknown": "its cue is unknown",
}


def draw_caption_truth(caption_truth: Table) -> Figure:
    table = leading_series(caption_truth)
    accuracy = table["accuracy_without_captions"].map(" ({:.0%} right without captions)".format)
    table = table.assign(title=table["model"] + ": " + table["true_cue"].map(TRUTHS) + accuracy)
    styles = {
        cue: {"marker": marker, "markersize": 6, "markerfacecolor": colour, "markeredgecolor": INK, "linestyle": ""}
        for cue, (colour, marker, _) in CUES.items()
    }
    legend = line_keys({f"the class's own {cue}": style for cue, style in styles.items()})
    figure, panels = RowLayout("title", "layer", "class", "alignment", chance=0).build(table, legend)
    for panel in panels:
        for cue, (_, _, offset) in CUES.items():
            rows = panel.table
            y = panel.table["y"] + offset
            panel.axes.hlines(y, rows[f"{cue}_alignment_low"], rows[f"{cue}_alignment_high"], INK, linewidth=1.2)
            panel.axes.plot(rows[f"{cue}_alignment"], y, **styles[cue])
    return figure


def draw_caption_saliency(maps: Table) -> Figure:
    return draw_sheet(maps.assign(title=maps["model"] + ": " + maps["true_cue"].map(TRUTHS)), _network_block)


def _network_block(title: str, rows: Table) -> Block:
    block = Block(title)
    for name, of_class in rows.groupby("class", sort=False):
        first = of_class.iloc[0]
        cells = [Cell(first["photo"], [f"TCAV at {first['layer']}:", f"the {first['tcav_cue']}"])]
        for _, row in of_class[of_class["sha256"] == first["sha256"]].iterrows():
            cells.append(map_cell(row, f"{row['caption_share']:.0%} on the caption"))
        block.rows.append((name, cells))
    return block
