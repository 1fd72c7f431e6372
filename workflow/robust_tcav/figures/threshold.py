import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.figures.panels import Layout
from robust_tcav.figures.series import share_axis, titled
from robust_tcav.figures.theme import INK, METHOD_COLOURS, legend_key
from robust_tcav.tables import leading_series

CUTS = {
    "score": ("above 0", "o"),
    "score_lambda": ("sensitivity above λ", "s"),
    "score_lambda_cosine": ("cosine above λ", "D"),
}


def draw(threshold: pd.DataFrame) -> Figure:
    table = titled(leading_series(threshold))
    table["concept"] += table["is_control"].map({True: " (control)", False: ""})
    method = table["method"].iloc[0]
    faces = {"": METHOD_COLOURS[method], "noise_": "white"}
    legend = [legend_key(label, marker, color="#888888") for label, marker in CUTS.values()]
    legend.append(legend_key(f"class photos (method: {method})", color=faces[""]))
    legend += [legend_key("noise images", color=INK, markerfacecolor="white")] * int(table["noise_score"].notna().any())
    figure, panels = Layout("title", "layer", "concept", "share of the photos", 0.5, marks_per_row=4).build(
        table, legend
    )
    for panel in panels:
        for place, (column, (_, marker)) in enumerate(CUTS.items()):
            rows, y = panel.table, panel.table["y"] + 0.28 * (place - 1)
            panel.axes.hlines(y, rows[column], rows[f"noise_{column}"], "#bbbbbb", linewidth=0.9)
            for order, (prefix, face) in enumerate(faces.items()):
                panel.axes.scatter(
                    rows[prefix + column], y, 26, marker=marker, color=face, edgecolors=INK, zorder=4 - order
                )
        share_axis(panel)
    return figure
