import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.plotting.boundaries import POINTS
from robust_tcav.plotting.grid import Grid
from robust_tcav.plotting.photo_sheets import with_titles
from robust_tcav.plotting.theme import INK, PALETTE, Style, legend_key, line_keys, marked_controls

ALPHA = "α, in spreads of the negatives"
PHOTO: Style = {"color": PALETTE[0], "linewidth": 0.6, "alpha": 0.3}
MEAN: Style = {"color": PALETTE[0], "linewidth": 2.2, "marker": "o", "markersize": 3.5, "zorder": 4}
CONTROL: Style = {"color": INK, "linewidth": 1.1, "linestyle": "--", "zorder": 3}
SAME_PUSH = ["model", "set", "class", "layer", "method", "control"]
FIRST: Style = MEAN | {"color": PALETTE[3], "linewidth": 1.4, "marker": "s"}
CALL_LOCK: Style = {"color": INK, "linestyle": ":", "linewidth": 1.2}
START: Style = {"color": PALETTE[3], "marker": "o", "markersize": 3}
PATH: Style = {"color": PALETTE[0], "linewidth": 0.6, "alpha": 0.45, "marker": "|", "markersize": 2.5}
STEPS: list[Style] = [
    {"marker": "s", "color": PALETTE[1], "markersize": 4.5, "markerfacecolor": "none", "markeredgewidth": 0.8},
    {"marker": "o", "color": PALETTE[2], "markersize": 4.5, "markerfacecolor": "none", "markeredgewidth": 0.8},
    {"marker": "o", "color": PALETTE[0], "markersize": 2.5},
]
EQUAL: Style = {"color": INK, "linewidth": 0.8, "linestyle": "--", "zorder": 1.5}


def draw_perturb(photos: pd.DataFrame, summary: pd.DataFrame) -> Figure:
    is_control = summary["is_control"].astype(bool)
    table = with_titles(summary[~is_control], "Probability of {class}: {set} pushed along {concept}, in {model}")
    legend = line_keys({"one image": PHOTO, "their mean": MEAN, "their mean along a random CAV": CONTROL})
    figure, panels = Grid("title", "layer", ALPHA, "probability").build(table, legend)
    curves = photos[~photos["is_control"].astype(bool)].groupby([*SAME_PUSH, "concept"])
    controls = dict(list(summary[is_control].groupby(SAME_PUSH)))
    for panel in panels:
        first = panel.table.iloc[0]
        curve = curves.get_group(tuple(first[[*SAME_PUSH, "concept"]]))
        panel.axes.plot(curve.pivot(index="alpha", columns="sha256", values="probability"), **PHOTO)
        panel.axes.plot(panel.table["alpha"], panel.table["probability"], **MEAN)
        for _, rows in controls.get(tuple(first[SAME_PUSH]), summary[:0]).groupby("concept"):
            panel.axes.plot(rows["alpha"], rows["probability"], **CONTROL)
        panel.axes.set_ylim(-0.04, 1.04)
    return figure


def draw_perturb_winner(curves: pd.DataFrame, takeover: pd.DataFrame) -> Figure:
    table = curves.merge(takeover.drop(columns="alpha")).sort_values("is_control", kind="stable")
    table = with_titles(table.assign(concept=marked_controls(table)), "{set} pushed along {concept}, in {model}")
    change = (table["taken"] > table["already"]).map({True: " → ", False: ": still "}).astype(str)
    table["name"] = table["layer"] + change + table["winner"].str.split(",").str[0]
    keys = {"the class that takes over": MEAN, "each image's first class": FIRST, "mean α of takeover": CALL_LOCK}
    figure, panels = Grid("title", "name", ALPHA, "mean probability").build(table, line_keys(keys))
    for panel in panels:
        rows = panel.table
        panel.axes.plot(rows["alpha"], rows["first_probability"], **FIRST)
        panel.axes.plot(rows["alpha"], rows["winner_probability"], **MEAN)
        for alpha in rows["mean_alpha"].dropna().unique():
            panel.axes.axvline(alpha, **CALL_LOCK)
        panel.axes.set_ylim(-0.04, 1.04)
    return figure


def draw_perturb_path(paths: pd.DataFrame) -> Figure:
    legend = [legend_key(**POINTS["concept"]), legend_key(**POINTS["negative"])]
    legend += [legend_key("an image at α = 0", **START), *line_keys({"its path, ticked at each α": PATH})]
    table = with_titles(paths, "{set} pushed along {concept}, in {model}")
    figure, panels = Grid("title", "layer", "first component", "second component").build(table, legend)
    for panel in panels:
        pushed = panel.table[panel.table["role"] == "pushed"].pivot(index="alpha", columns="sha256", values=["x", "y"])
        panel.axes.plot(pushed["x"].to_numpy(), pushed["y"].to_numpy(), **PATH)
        for role in ("negative", "concept"):
            rows = panel.table[panel.table["role"] == role]
            panel.axes.plot(rows["x"], rows["y"], linestyle="", **POINTS[role])
        panel.axes.plot(pushed["x"].iloc[0], pushed["y"].iloc[0], linestyle="", **START)
        panel.axes.set(xticks=[], yticks=[])
    return figure


def draw_perturb_limit(limit: pd.DataFrame) -> Figure:
    styles = dict(zip(sorted(limit["alpha"].unique(), reverse=True), STEPS, strict=False))
    legend = [legend_key(f"α = {alpha:g}", **style) for alpha, style in styles.items()]
    table = with_titles(limit, "Slope of {class}: {set} along {concept}, in {model}")
    grid = Grid("title", "layer", "sensitivity, over the largest", "slope from 0 to α, likewise")
    figure, panels = grid.build(table, [*legend, *line_keys({"equal": EQUAL})])
    for panel in panels:
        largest = panel.table["sensitivity"].abs().max() or 1
        for alpha, rows in panel.table.groupby("alpha", sort=False):
            panel.axes.plot(rows["sensitivity"] / largest, rows["slope"] / largest, linestyle="", **styles[alpha])
        panel.axes.axline((0, 0), slope=1, **EQUAL)
    return figure
