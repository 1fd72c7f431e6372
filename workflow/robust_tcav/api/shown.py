"""Results that are a few sentences and some figures."""

from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from robust_tcav.core.tables import Row
from robust_tcav.images.private_scans import stand_in, stand_in_for_picture
from robust_tcav.report.short_answer import wrapped_line
from robust_tcav.report.templates import templates
from robust_tcav.store.stored_model import StoredModel

if TYPE_CHECKING:
    from robust_tcav.plotting.page import NotebookFigure


class ShownResults(ABC):
    """`tables` has every table by name. Printing the results gives the short answer."""

    def __init__(self, tables: dict[str, pd.DataFrame], lines: Sequence[str], warnings: Sequence[str]) -> None:
        self.tables = tables
        self.warnings = list(warnings)
        self._lines = [*lines, *(f"Warning: {text}" for text in warnings)]

    def __repr__(self) -> str:
        return "\n".join(map(wrapped_line, self._lines))

    def _repr_html_(self) -> str:
        charts = [b64encode(figure._repr_png_()).decode() for figure in self._figures()]
        return templates().get_template("lines.html").render(lines=self._lines, charts=charts)

    @abstractmethod
    def _figures(self) -> list["NotebookFigure"]: ...


def with_pictures(row: Row, stored: StoredModel, shows_scans: bool) -> Row:
    """As arrays, where a study's table has the paths of files."""
    if "picture" in row and not shows_scans and stored.photos[row["sha256"]].may_show_text:
        return row | {"photo": stand_in(), "picture": stand_in_for_picture(is_map=row.get("kind") == "map")}
    return row | {"photo": stored.picture(row["sha256"])} if "photo" in row else row
