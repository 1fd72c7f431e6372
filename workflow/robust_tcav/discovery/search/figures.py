import pandas as pd
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from robust_tcav.plotting.page import CHARACTER, NotebookFigure, Page, blank_figure
from robust_tcav.plotting.panels import AXIS_LABELS
from robust_tcav.plotting.photo_sheets import Block, Cell, draw_sheet, with_titles
from robust_tcav.plotting.theme import CHANCE, CONTROL_MARK, PALETTE, wrapped

MOST_PANELS, MOST_BARS = 20, 12
LABEL_WIDTH = 26  # characters
ROW, COUNTS = 0.32, 1.6  # inches
TITLE = "{concept}, at {layer} of {model}"


def draw_search(shares: pd.DataFrame) -> NotebookFigure:
    if shares.empty:
        return blank_figure()
    panels = [*with_titles(shares[shares["decides"]], TITLE).groupby("title", sort=False)]
    page = Page(0, [Line2D([], [], label="false alarms among the negatives", **CHANCE)])
    left = 0.3 + CHARACTER * min(LABEL_WIDTH, shares["subset"].str.len().max())
    for title, every in panels[:MOST_PANELS]:
        rows = every.sort_values("share", ascending=False, kind="stable", ignore_index=True)[:MOST_BARS]
        if len(every) > MOST_BARS:
            title += f": the {MOST_BARS} largest of {len(every):,} shares"
        page.add_title(title if rows["detected"][0] else f"{title} (not detected)")
        axes = page.add_axes(left, page.width - left - COUNTS, ROW * len(rows))
        axes.barh(rows.index, rows["share"], 0.6, color=PALETTE[0] if rows["detected"][0] else CONTROL_MARK, zorder=2)
        axes.axvline(rows["false_alarm_rate"][0], **CHANCE | {"zorder": 3})
        for place, row in enumerate(rows.itertuples()):
            axes.text(1.02, place, f"{row.showing:,} of {row.photos:,}", va="center", size=8.5)
        axes.set_yticks(rows.index, [wrapped(name, LABEL_WIDTH) for name in rows["subset"]])
        axes.set(xlim=(-0.005, 1), ylim=(len(rows) - 0.5, -0.5), xlabel="images that show the concept")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        page.top += ROW * len(rows) + AXIS_LABELS
    return page.finish(len(panels[MOST_PANELS:]))


def draw_search_examples(examples: pd.DataFrame) -> NotebookFigure:
    return draw_sheet(with_titles(examples, TITLE), _block)


def _block(title: str, rows: pd.DataFrame) -> Block:
    def cells(of_kind: pd.DataFrame) -> list[Cell]:
        return [Cell(row.picture, [f"presence {row.presence:.2f}", str(row.file)]) for row in of_kind.itertuples()]

    return Block(title, [(kind, cells(of_kind)) for kind, of_kind in rows.groupby("kind", sort=False)])
