import pandas as pd
from matplotlib.figure import Figure

from robust_tcav.plotting.boundaries import draw_view
from robust_tcav.plotting.panels import RowLayout
from robust_tcav.plotting.series import Series, share_axis, titled
from robust_tcav.plotting.theme import INK, legend_key


def draw_retrain(retrain: pd.DataFrame) -> Figure:
    table = titled(retrain).assign(negative_size=0)
    taken = table.assign(before=table["original_taken"] / table["photos"], after=table["taken"] / table["photos"])
    scored = table.assign(before=table["original_score"], after=table["score"])
    measures = {"share classified as the concept": taken, "TCAV score": scored}
    table = pd.concat([rows.assign(title=rows["title"] + f": {name}") for name, rows in measures.items()])
    keys = legend_key("before", color=INK, markerfacecolor="white"), legend_key("after", color="#888888")
    figure, panels = (series := Series(table)).lay_out(RowLayout("title", "layer", "concept", "", 0.5), table, *keys)
    for panel in panels:
        for rows, colour, _ in series.within(panel):
            panel.axes.hlines(rows["y"], rows["before"], rows["after"], [colour], linewidth=1.6)
            panel.axes.scatter(rows["before"], rows["y"], 30, color="white", edgecolors=INK, zorder=3)
            panel.axes.scatter(rows["after"], rows["y"], 22, color=colour, linewidths=0, zorder=4)
        panel.axes.set_xlabel(
            "TCAV score" if panel.table["title"].iloc[0].endswith("TCAV score") else "share of its images"
        )
        share_axis(panel)
    return figure


draw_retrain_view = draw_view
