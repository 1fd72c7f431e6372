"""Results that are a few sentences, which a notebook shows with figures or as cards."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from robust_tcav.core.tables import NamedRow, Row
from robust_tcav.images.private_scans import stand_in, stand_in_for_picture
from robust_tcav.report.card_pictures import Evidence, Painter, card_pictures
from robust_tcav.report.notebook import notebook_cell
from robust_tcav.report.short_answer import wrapped_line
from robust_tcav.steps.cards import Card, contrasts_among
from robust_tcav.store.stored_model import StoredModel

if TYPE_CHECKING:
    from robust_tcav.plotting.page import NotebookFigure


class ShownResults:
    """`tables` has every table by name. Printing the results gives the short answer."""

    def __init__(self, tables: dict[str, pd.DataFrame], lines: Sequence[str], warnings: Sequence[str]) -> None:
        self.tables = tables
        self.warnings = list(warnings)
        self._lines = lines

    def __repr__(self) -> str:
        return "\n".join(map(wrapped_line, [*self._lines, *(f"Warning: {text}" for text in self.warnings)]))


class ResultsInFigures(ShownResults, ABC):
    def _repr_html_(self) -> str:
        return notebook_cell(warnings=self.warnings, lines=self._lines, figures=self._figures())

    @abstractmethod
    def _figures(self) -> list["NotebookFigure"]: ...


def cell_of_cards(
    step: str, cards: Iterable[Card], rows: Iterable[NamedRow], painter: Painter, warnings: Sequence[str]
) -> str:
    """It is made at once, since the caller may change or drop the images afterwards."""
    by_step = {step: list(cards)}
    pictures = card_pictures(by_step, Evidence(contrasts={step: contrasts_among(rows)}), lambda _: painter)
    return notebook_cell(warnings=warnings, cards=by_step, pictures=pictures)


def with_pictures(row: Row, stored: StoredModel, shows_scans: bool) -> Row:
    """As arrays, where a study's table has the paths of files."""
    if "picture" in row and not shows_scans and stored.photos[row["sha256"]].may_show_text:
        return row | {"photo": stand_in(), "picture": stand_in_for_picture(is_map=row.get("kind") == "map")}
    return row | {"photo": stored.picture(row["sha256"])} if "photo" in row else row
