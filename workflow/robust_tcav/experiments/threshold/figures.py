from matplotlib.figure import Figure

from robust_tcav.core.tables import Table, leading_series
from robust_tcav.plotting.panels import RowLayout, scale_axis
from robust_tcav.plotting.series import share_axis, titled
from robust_tcav.plotting.theme import (
    CONTROL_MARK,
    INK,
    METHOD_COLOURS,
    Style,
    legend_key,
    line_keys,
    marked_controls,
    method_keys,
)

CUTS = {
    "score": ("above 0", "o"),
    "score_lambda": ("sensitivity above λ", "s"),
    "score_lambda_cosine": ("cosine above λ", "D"),
}
LIMIT: Style = {"color": "#b2182b", "linewidth": 1.2}


def draw_threshold(threshold: Table) -> Figure:
    table = titled(leading_series(threshold))
    table["concept"], method = marked_controls(table), table["method"].iloc[0]
    faces = {"": METHOD_COLOURS[method], "noise_": "white"}
    legend = [legend_key(label, marker, color="#888888") for label, marker in CUTS.values()]
    legend.append(legend_key(f"class images (method: {method})", color=faces[""]))
    legend += [legend_key("noise images", color=INK, markerfacecolor="white")] * int(table["noise_score"].notna().any())
    layout = RowLayout("title", "layer", "concept", "share of the images", 0.5, marks_per_row=4)
    figure, panels = layout.build(table, legend)
    for panel in panels:
        for place, (column, (_, marker)) in enumerate(CUTS.items()):
            rows = panel.table
            y = panel.table["y"] + 0.28 * (place - 1)
            panel.axes.hlines(y, rows[column], rows[f"noise_{column}"], "#bbbbbb", linewidth=0.9)
            for order, (prefix, face) in enumerate(faces.items()):
                panel.draw_marks(rows[prefix + column], y, marker, face, zorder=4 - order)
        share_axis(panel)
    return figure


def draw_threshold_distributions(distributions: Table) -> Figure:
    table = titled(leading_series(distributions))
    is_random = table["source"] == "random CAVs"
    row = (table["concept"] + table["source"].map({"class": "", "noise": ", on noise"})).mask(is_random, "random CAVs")
    table = table.assign(title=table["title"] + ": " + table["measure"], row=row, is_control=is_random)
    table = table.drop_duplicates(["title", "layer", "row", "is_control", "lambda"])
    legend = [*method_keys(table, "the median (method: {})"), *line_keys({"λ": LIMIT})]
    layout = RowLayout("title", "layer", "row", "", chance=0)
    figure, panels = layout.build(table.sort_values("is_control", kind="stable"), legend)
    for panel in panels:
        rows = panel.table
        colours = [METHOD_COLOURS[row.method] if row.source == "class" else CONTROL_MARK for row in rows.itertuples()]
        panel.axes.hlines(rows["y"], rows["q025"], rows["q975"], colours, linewidth=1)
        panel.axes.hlines(rows["y"], rows["q25"], rows["q75"], colours, linewidth=4.5)
        panel.axes.scatter(rows["median"], rows["y"], 20, color=colours, edgecolors=INK, zorder=4)
        panel.axes.vlines(rows["lambda"], rows["y"] - 0.5, rows["y"] + 0.5, **LIMIT)
        panel.axes.set_xlabel(rows["measure"].iloc[0])
        scale_axis(panel.axes, rows[["q025", "q25", "q75", "q975", "lambda"]].stack())
    return figure
