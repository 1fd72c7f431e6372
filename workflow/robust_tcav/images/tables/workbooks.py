"""A sheet of an xlsx file, as it looks on the screen."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from robust_tcav.core.messages import StudyError, cause_of, suggest
from robust_tcav.core.tables import Table
from robust_tcav.images.tables.cells import plain_text

if TYPE_CHECKING:
    import pandas as pd

AS_TYPED = {"header": None, "dtype": str, "keep_default_na": False}
MERGED = re.compile(rb'mergeCell ref="([A-Z0-9:]+)"')


@dataclass(frozen=True)
class Workbook:
    path: Path
    sheet: str | None  # by default the first that is not hidden
    stamp: str  # it changes with the file, and so keeps a cache current

    def cells(self, rows: int | None) -> Table:
        """With a merged range's value in each of its cells."""
        import pandas as pd

        with self.open() as file:
            cells = pd.read_excel(file, self.sheet_in(file), nrows=rows, **AS_TYPED).fillna("")
        for left, top, right, bottom in _merged_ranges(self):
            if top <= cells.shape[0] and left <= cells.shape[1]:
                cells.iloc[top - 1 : bottom, left - 1 : right] = cells.iat[top - 1, left - 1]
        return cells

    def other_sheets(self) -> list[str]:
        with self.open() as file:
            return [name for name in file.sheet_names if name != self.sheet_in(file)]

    def open(self) -> "pd.ExcelFile":
        import pandas as pd

        try:
            return pd.ExcelFile(self.path, engine="openpyxl")
        except Exception as error:  # of the zip file, or of the XML in it
            raise StudyError(f"{self.path} cannot be read ({cause_of(error)}). Save it again as .xlsx.") from None

    def sheet_in(self, file: "pd.ExcelFile") -> str:
        names: list[str] = file.sheet_names
        for name in names:
            is_shown = file.book[name].sheet_state == "visible"
            if is_shown if self.sheet is None else plain_text(name) == plain_text(self.sheet):
                return name
        raise StudyError(f"{self.path} has no sheet '{self.sheet}'. {suggest(self.sheet or '', names)}")


@lru_cache(maxsize=4)
def _merged_ranges(workbook: Workbook) -> list[tuple[int, int, int, int]]:
    """The first column and row of each, then the last, counted from 1."""
    from openpyxl.utils import range_boundaries

    # openpyxl gives them only by loading every cell as an object, which takes gigabytes for a large sheet.
    with workbook.open() as file, file.book[workbook.sheet_in(file)]._get_source() as xml:  # noqa: SLF001
        return [range_boundaries(cells.decode()) for cells in MERGED.findall(xml.read())]
