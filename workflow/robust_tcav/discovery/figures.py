import pandas as pd

from robust_tcav.core.tables import Row
from robust_tcav.discovery.settings import COMPONENT, UNNAMED
from robust_tcav.plotting.page import NotebookFigure
from robust_tcav.plotting.photo_sheets import MOST_ACROSS, MOST_CELLS, Block, Cell, draw_sheet, with_titles
from robust_tcav.plotting.theme import wrapped

OPACITY = 0.6
FEWEST_ROWS = 3  # of a class
LABEL_WIDTH = 24


def draw_discover(components: pd.DataFrame, examples: pd.DataFrame) -> NotebookFigure:
    table = with_titles(components, "{class}, at {layer} of {model}")
    most = max(FEWEST_ROWS, MOST_CELLS // MOST_ACROSS // max(1, table["title"].nunique()))
    by_component = dict(iter(examples.groupby(COMPONENT)))

    def block(title: str, rows: pd.DataFrame) -> Block:
        if len(rows) > most:
            title += f": the first {most} of {len(rows)} components"
        shown = [(_label(row), by_component[*map(row.get, COMPONENT)]) for row in rows[:most].to_dict("records")]
        return Block(title, [(label, [*map(_cell, pictures.to_dict("records"))]) for label, pictures in shown])

    return draw_sheet(table, block)


def _label(row: Row) -> list[str]:
    lines = [f"{row['component']}: {row['finding']}", f"reliance {row['reliance']:+.2f}".replace("-", "−")]
    lines[:0] = [wrapped(row["name"], LABEL_WIDTH)] if row["name"] != UNNAMED else []
    lines += [f"in {row['share']:.0%} of the class", f"and {row['negatives_share']:.0%} of negatives"]
    lines += [wrapped(f"like {row['nearest_concept']}", LABEL_WIDTH)] if pd.notna(row["nearest_concept"]) else []
    lines += [row["sign"]] if pd.notna(row["sign"]) else []
    return lines if row["recurs"] else [*lines, "DOES NOT RECUR"]


def _cell(row: Row) -> Cell:
    if row["kind"] == "crop":
        return Cell(row["picture"], [str(row["file"])])
    return Cell(row["photo"], [str(row["file"])], row["picture"], max(1, row["presence"]), OPACITY)
