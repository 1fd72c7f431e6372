import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.experiments.adversarial.experiment import TOGETHER
from robust_tcav.plotting.grid import Grid
from robust_tcav.plotting.page import blank_figure
from robust_tcav.plotting.photo_sheets import Block, Cell, draw_sheet, with_titles
from robust_tcav.plotting.theme import CHANCE, CONTROL_MARK, PALETTE, Style, legend_key

MARKS: dict[str, Style] = {
    "original": {"marker": "x", "color": CONTROL_MARK, "markersize": 3.5, "markeredgewidth": 0.7},
    "real": {"marker": "o", "color": PALETTE[0], "markersize": 3, "alpha": 0.6},
    "nudged": {"marker": "^", "color": PALETTE[3], "markersize": 4, "alpha": 0.8},
}
NAMES = {"real": "a real image of the class", "nudged": "a nudged image", "original": "that image before"}


def draw_adversarial(photos: pd.DataFrame, summary: pd.DataFrame) -> Figure:
    if photos.empty:
        return blank_figure()
    together = summary.loc[summary["measure"] == TOGETHER, ["model", "set", "class", "method", "auc"]]
    table = photos.merge(together.assign(auc=together["auc"].map("{:.2f}".format)))
    table = with_titles(table, "{concept}: {set} nudged into {class}, in {model} (AUC of all concepts {auc})")
    legend = [legend_key(name, **MARKS[kind]) for kind, name in NAMES.items()]
    figure, panels = Grid("title", "layer", "presence", "alignment", gap=0.7).build(table, legend)
    for panel in panels:
        panel.axes.axhline(0, **CHANCE)
        for kind, style in MARKS.items():
            rows = panel.table[panel.table["kind"] == kind]
            panel.axes.plot(rows["presence"], rows["alignment"], linestyle="", **style)
    return figure


def draw_adversarial_nudges(nudges: pd.DataFrame) -> Figure:
    if (pictured := nudges.dropna(subset="picture")).empty:
        return blank_figure()
    return draw_sheet(with_titles(pictured, "{set} nudged into {class}, in {model}"), _block)


def _block(title: str, nudges: pd.DataFrame) -> Block:
    rows = nudges.to_dict("records")
    originals = [Cell(row["photo"], [row["was"].split(",")[0], row["file"]]) for row in rows]
    copies = [Cell(row["picture"], [row["class"], f"change of {row['largest_change']}"]) for row in rows]
    return Block(title, [("as it was", originals), ("nudged", copies)])
