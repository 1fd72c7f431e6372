"""The ranked chart: a panel of bars for each class, all on one scale."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from robust_tcav.plotting.page import CHARACTER, NotebookFigure, Page, in_lines
from robust_tcav.plotting.panels import AXIS_LABELS, PANEL_TITLE, in_a_line
from robust_tcav.plotting.theme import BAND, CHANCE, CONTROL_MARK, INK, PALETTE, Style, wrapped
from robust_tcav.reliance.effect_sizes import COUNTS_AGAINST, DOES_NOT_RELY, INCONCLUSIVE, RELIES

BARS: dict[str, Style] = {
    RELIES: {"facecolor": PALETTE[0]},
    COUNTS_AGAINST: {"facecolor": PALETTE[3]},
    DOES_NOT_RELY: {"facecolor": CONTROL_MARK},
    INCONCLUSIVE: {"facecolor": "white", "edgecolor": CONTROL_MARK, "hatch": "////"},
}
MOST_PANELS, MOST_BARS, MOST_COLUMNS = 15, 12, 3
LABEL_WIDTH = 22  # characters
ROW, LEAST_PANEL, GAP = 0.32, 1.9, 0.3  # inches


def draw_ranking(ranking: pd.DataFrame) -> NotebookFigure:
    classes = [rows for _, rows in ranking.groupby(["model", "class"], sort=False)]
    largest = sorted(range(len(classes)), key=lambda place: -classes[place]["reliance"].abs().max())[:MOST_PANELS]
    table = pd.concat([classes[place] for place in sorted(largest)])
    models = {name: [*of_model.groupby("class", sort=False)] for name, of_model in table.groupby("model", sort=False)}
    columns = in_a_line(max(map(len, models.values())), MOST_COLUMNS)
    left = GAP + CHARACTER * max(
        len(line) for name in table["concept"] for line in wrapped(name, LABEL_WIDTH).split("\n")
    )
    legend = [Patch(label=finding, **style) for finding, style in BARS.items() if finding in set(table["finding"])]
    page = Page(columns * (left + LEAST_PANEL) + GAP, [*legend, Patch(color=BAND, label="too small to matter")])
    step = (page.width - GAP) / columns
    ends = pd.concat([table["reliance_low"], table["reliance_high"], table["min_reliance"], -table["min_reliance"]])
    margin = 0.05 * (ends.max() - ends.min())
    for model, panels in models.items():
        page.add_title(model)
        for line in in_lines(panels, columns):
            page.top += PANEL_TITLE
            for column, (name, rows) in enumerate(line):
                axes = page.add_axes(left + column * step, step - left, ROW * min(MOST_BARS, len(rows)))
                part = f" ({MOST_BARS} of {len(rows)} concepts)" if len(rows) > MOST_BARS else ""
                title = wrapped(name + part, int((step - left) / CHARACTER)).replace("\n", " ")
                axes.set(title=title, xlabel="reliance", xlim=(ends.min() - margin, ends.max() + margin))
                _draw_bars(axes, rows)
            page.top += ROW * min(MOST_BARS, max(len(rows) for _, rows in line)) + AXIS_LABELS
    return page.finish(len(classes[MOST_PANELS:]), advice="")


def _draw_bars(axes: Axes, rows: pd.DataFrame) -> None:
    """The findings come before the rest where there is no room for all."""
    order = rows.assign(is_shown=rows["finding"].isin([RELIES, COUNTS_AGAINST]), size=rows["reliance"].abs())
    rows = order.sort_values(["is_shown", "size"], ascending=False)[:MOST_BARS].sort_values("rank", ignore_index=True)
    axes.axvspan(-rows["min_reliance"][0], rows["min_reliance"][0], color=BAND, linewidth=0, zorder=0)
    axes.axvline(0, **CHANCE)
    for finding, with_finding in rows.groupby("finding"):
        axes.barh(with_finding.index, with_finding["reliance"], 0.6, zorder=2, **BARS[finding])
    axes.hlines(rows.index, rows["reliance_low"], rows["reliance_high"], INK, linewidth=1.2, zorder=3)
    axes.set_yticks(rows.index, [wrapped(name, LABEL_WIDTH) for name in rows["concept"]])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.locator_params("x", nbins=5)
