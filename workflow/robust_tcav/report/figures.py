"""The figures that belong to no experiment."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from robust_tcav.core.tables import Table, leading_series
from robust_tcav.plotting import series as marks
from robust_tcav.plotting.panels import RowLayout, scale_axis, strongest_first
from robust_tcav.plotting.ranking import ranked_bars
from robust_tcav.plotting.series import Series, runs_and_means, share_axis, titled
from robust_tcav.plotting.theme import BAND, INK, LEGEND_WIDTH, group_styles, legend_key, marked_controls, wrapped
from robust_tcav.scores.columns import QUESTION

OUTCOMES = {
    "above": ("above the minimum", "D", INK),
    "below": ("shown to be below it", "o", "#8a939c"),
    "inconclusive": ("inconclusive", "o", "white"),
}
CAV = ["model", "concept", "layer", "method", "negative_size", "negative_set", "seed", "is_mean"]


def draw_expectations(expectations: Table, ranking: Table) -> Figure:
    table = expectations[[*QUESTION, "expectation", "outcome"]].drop_duplicates().merge(ranking)
    table["row"] = table["concept"] + table["expectation"].map({"expects": " (expected)", "rejects": " (rejected)"})
    legend = [legend_key(label, marker, color=INK, markerfacecolor=face) for label, marker, face in OUTCOMES.values()]
    band = Patch(color=BAND, label="too small to matter")
    figure, panels = RowLayout("class", "model", "row", "reliance", chance=0).build(table, [*legend, band])
    for panel in panels:
        rows, minimum = panel.table, panel.table["min_reliance"].iloc[0]
        of_class = table[table["class"] == rows["class"].iloc[0]]  # on one scale, so that models can be compared
        ends = pd.concat([of_class["reliance_low"], of_class["reliance_high"]]).dropna()
        panel.axes.update_datalim([(end, 0) for end in [0, *ends]], updatey=False)
        panel.axes.axvspan(-minimum, minimum, color=BAND, linewidth=0, zorder=0)
        panel.axes.hlines(rows["y"], rows["reliance_low"], rows["reliance_high"], INK, linewidth=1.2, zorder=3)
        for outcome, own in rows.groupby("outcome"):
            _, marker, face = OUTCOMES[outcome]
            panel.draw_marks(own["reliance"], own["y"], marker, face)
    return figure


def draw_accuracy(summary: Table, scores: Table, controls: Table) -> Figure:
    table = runs_and_means(summary, scores, controls).drop_duplicates(CAV)  # a CAV is the same for every class
    series, layout = Series(summary), RowLayout("model", "concept", "layer", "held-out balanced accuracy", chance=0.5)
    figure, panels = series.lay_out(layout, table)
    for panel in panels:
        series.draw_runs(panel, "accuracy")
        share_axis(panel)
        if panel.table["accuracy"].isna().all():
            middle = sum(panel.axes.get_ylim()) / 2
            panel.axes.text(0.5, middle, "not measured", ha="center", va="center", backgroundcolor="white")
    return figure


def draw_accuracy_by_category(accuracy: Table) -> Figure:
    table = leading_series(accuracy)
    table = table.assign(group=marked_controls(table), category=table["category"].fillna("no category"))
    styles, concepts = group_styles(table), table[~table["is_control"]]
    categories = concepts[["model", "control", "category"]].drop_duplicates()
    controls = table[table["is_control"]].drop(columns="category").merge(categories)
    legend = [Line2D([], [], label=wrapped(name, LEGEND_WIDTH), **style) for name, style in styles.items()]
    layout = RowLayout("model", "category", "layer", "held-out balanced accuracy", chance=0.5, least_row_height=0.5)
    figure, panels = layout.build(pd.concat([concepts, controls]).drop(columns="is_control"), legend)
    for panel in panels:
        lines = panel.table.groupby("group", sort=False)
        for place, (name, rows) in enumerate(lines):
            y = rows["y"] + 0.6 * ((place + 0.5) / len(lines) - 0.5)
            panel.axes.errorbar(rows["accuracy"], y, xerr=rows["accuracy_sd"], linewidth=1, ms=4, **styles[name])
        share_axis(panel)
    return figure


def draw_sensitivities(sensitivities: Table) -> Figure:
    series, layout = Series(sensitivities), RowLayout("title", "layer", "concept", "sensitivity", chance=0)
    figure, panels = series.lay_out(layout, titled(strongest_first(sensitivities, "cosine")))
    for panel in panels:
        for rows, colour, marker in series.within(panel):
            series.draw_dots(panel, rows, "sensitivity", colour)
            low, median, high = (rows.groupby("y")["sensitivity"].quantile(share) for share in (0.25, 0.5, 0.75))
            panel.axes.hlines(median.index, low, high, INK, linewidth=1.6, zorder=3)
            panel.axes.scatter(median, median.index, 22, marker=marker, color=colour, edgecolors=INK, zorder=4)
        scale_axis(panel.axes, panel.table["sensitivity"])
    return figure


draw_scores, draw_alignment, draw_ranking = marks.draw_scores, marks.draw_alignment, ranked_bars
