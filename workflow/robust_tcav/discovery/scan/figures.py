import pandas as pd

from robust_tcav.core.tables import Row
from robust_tcav.discovery.scan.rows import SHOWN_CROPS
from robust_tcav.discovery.scan.settings import WORDS
from robust_tcav.plotting.page import NotebookFigure
from robust_tcav.plotting.photo_sheets import MOST_CELLS, Block, Cell, draw_sheet, with_titles
from robust_tcav.plotting.theme import wrapped
from robust_tcav.reliance.obstacles import NOT_SHOWN

FEWEST_ROWS = 1  # of a class
LABEL_WIDTH = 24


def draw_scan(words: pd.DataFrame, examples: pd.DataFrame) -> NotebookFigure:
    table = with_titles(words, "{class}, at {layer} of {model}")
    most = max(FEWEST_ROWS, MOST_CELLS // SHOWN_CROPS // max(1, table["title"].nunique()))
    by_words = dict(iter(examples.groupby(WORDS)))

    def block(title: str, rows: pd.DataFrame) -> Block:
        if len(rows) > most:
            title += f": the first {most} of {len(rows)} words"
        shown = [(_label(row), by_words[*map(row.get, WORDS)]) for row in rows[:most].to_dict("records")]
        return Block(title, [(label, [Cell(picture) for picture in crops["picture"]]) for label, crops in shown])

    return draw_sheet(table, block)


def _label(row: Row) -> list[str]:
    words = wrapped(row["words"], LABEL_WIDTH)
    if row["obstacle"] == NOT_SHOWN:
        return [words, "NOT SHOWN:", "these are the nearest"]
    return [words, row["finding"], f"reliance {row['reliance']:+.2f}".replace("-", "−")]
