import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from robust_tcav.core.tables import Row
from robust_tcav.plotting.page import NotebookFigure, Page, blank_figure
from robust_tcav.plotting.panels import AXIS_LABELS
from robust_tcav.plotting.theme import CHANCE, CONTROL_MARK, INK, PALETTE, legend_key, wrapped
from robust_tcav.repairing.settings import (
    ACCURACY,
    EXPECTED,
    GROUP,
    OTHER,
    REMOVED,
    SAME_ANSWER,
    TEST_ACCURACY,
    WORST_GROUP,
)

SIDES = {"before": (CONTROL_MARK, "s", -0.14), "after": (PALETTE[0], "o", 0.14)}
MOST_MODELS, MOST_ROWS = 6, 24
LABEL_WIDTH = 36  # characters
LEFT, RIGHT, ROW = 2.9, 1.1, 0.38  # inches
EDITS = {
    "stamp": "pasting {concept}",
    "edit": "applying {concept}",
    "cover": "{concept}, against covered",
    "pair": "{concept}, in its pairs",
    "crop": "pasting {concept}",
    "transplant": "moving {concept} in",
    "swap": "{concept}, from its own images",
}
LABELS = {
    ACCURACY: "{class}, as it is",
    GROUP: "{class} {shows} {concept}",
    WORST_GROUP: "the worst group",
    TEST_ACCURACY: "the test set",
    SAME_ANSWER: "other labels, same answer",
    **{f"{test} answers": label for test, label in EDITS.items()},
    **{f"{test} log-odds": f"{{class}}: {label}" for test, label in EDITS.items()},
    REMOVED: "{class}: reliance on {concept}",
    EXPECTED: "{class}: reliance on {concept} (expected)",
    OTHER: "{class}: reliance on {concept} (not removed)",
}


def draw_repair(measures: pd.DataFrame) -> NotebookFigure:
    if measures.empty:
        return blank_figure()
    page = Page(
        0, [legend_key(f"{side} the repair", marker, color=colour) for side, (colour, marker, _) in SIDES.items()]
    )
    models = [*measures[measures["measure"].isin(LABELS)].dropna(subset="after").groupby("model", sort=False)]
    for model, table in models[:MOST_MODELS]:
        page.add_title(model)
        for axis, rows in table.groupby(table["measure"].map(_axis_of), sort=False):
            largest = rows["change"].abs().nlargest(MOST_ROWS).index
            shown = rows[rows.index.isin(largest)].reset_index(drop=True)
            axes = page.add_axes(LEFT, page.width - LEFT - RIGHT, ROW * len(shown))
            _draw_rows(axes, shown)
            axes.set_xlabel(
                axis + (f" (the {MOST_ROWS} largest changes of {len(rows)})" if len(rows) > MOST_ROWS else "")
            )
            if axis == "accuracy":
                axes.set_xlim(-0.02, 1.02)
            else:
                axes.axvline(0, **CHANCE)
            if "log-odds" not in axis:
                axes.xaxis.set_major_formatter(PercentFormatter(1))
            page.top += ROW * len(shown) + AXIS_LABELS + 0.1
    return page.finish(len(models[MOST_MODELS:]), advice="")


def _axis_of(measure: str) -> str:
    if measure.endswith(("log-odds", "reliance")):
        return "the concept's effect on the class's log-odds"
    return "answers that the concept changes" if measure.endswith(" answers") else "accuracy"


def _draw_rows(axes: Axes, rows: pd.DataFrame) -> None:
    for side, (colour, marker, offset) in SIDES.items():
        axes.hlines(rows.index + offset, rows[f"{side}_low"], rows[f"{side}_high"], colour, linewidth=1.4)
        axes.scatter(rows[side], rows.index + offset, 24, marker=marker, color=colour, edgecolors=INK, zorder=3)
    for place, photos in enumerate(rows["photos"]):
        axes.text(1.02, place, f"{photos:,.0f} images", va="center", size=8, transform=axes.get_yaxis_transform())
    axes.set_yticks(rows.index, [wrapped(_label(row), LABEL_WIDTH) for row in rows.to_dict("records")])
    axes.set_ylim(len(rows) - 0.5, -0.5)


def _label(row: Row) -> str:
    return LABELS[row["measure"]].format_map(row)
