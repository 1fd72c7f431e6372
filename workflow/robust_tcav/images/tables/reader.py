"""Reading a table of labels as text. Its separator and header are those under which it has the wanted columns."""

import csv
import io
import itertools
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TextIO

from robust_tcav.core.files import decoded, stamp_of
from robust_tcav.core.messages import StudyError, listed, suggest
from robust_tcav.core.tables import Table
from robust_tcav.images.file_lists import PARQUET_SUFFIXES
from robust_tcav.images.settings import SEPARATORS
from robust_tcav.images.tables.cells import plain_text
from robust_tcav.images.tables.typed_rows import typed_rows
from robust_tcav.images.tables.workbooks import AS_TYPED, Workbook

MOST_BYTES = 500_000_000  # a workbook's count once it is unpacked
TOP_ROWS = 30  # in which a misplaced header is looked for
WIDEST = 4000  # characters of each that are looked at: together they stay within the csv module's limit for a cell
WORKBOOKS = (".xlsx", ".xlsm")
OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
OTHER_TABLES = (".json", ".jsonl", ".arrow", ".feather", ".tfrecord", ".tfrecords", ".h5", ".pkl", ".zip")
USUAL_SEPARATORS = (",", ";", "tab", "|", "spaces")
UNDECODED = "\ufffd"
ENCODING = "Save it as UTF-8, or give its encoding, as in encoding: cp932."


@dataclass(frozen=True)
class Sheet:
    path: Path
    separator: str | None = None
    header_row: int | None = None  # counted from 1; by default the first that is not empty
    encoding: str | None = None
    sheet: str | None = None
    title: str | None = None  # of the files that were unpacked into a folder of samples

    @property
    def name(self) -> str:
        return self.title or self.path.name

    def columns(self, wanted: Sequence[str]) -> tuple[Table, Table]:
        """Those columns, under the names given, for each row that is not empty. The index is the row's number.

        Then the same for the lines of any row that has several, as they would read without its quotes.
        """
        if (rows := self._typed_rows()) is not None:
            rows = rows[[self._typed_column(name, list(rows)) for name in wanted]].set_axis(wanted, axis="columns")
            return rows, rows[:0]
        self._check_file()
        return self._settled(wanted)._columns(wanted)  # noqa: SLF001

    def has(self, column: str, beside: Sequence[str]) -> bool:
        if (rows := self._typed_rows()) is not None:
            return plain_text(column) in map(plain_text, rows)
        self._check_file()
        return plain_text(column) in map(plain_text, self._settled(beside)._header()[1])  # noqa: SLF001

    def _typed_rows(self) -> "Table | None":
        """Of a folder of samples or a Parquet file, which have no header to look for."""
        is_typed = self.path.is_dir() or (self.path.is_file() and self.path.suffix.lower() in PARQUET_SUFFIXES)
        return typed_rows(self.path, self.name) if is_typed else None

    def _typed_column(self, name: str, columns: list[str]) -> str:
        alike = [name] if name in columns else [column for column in columns if plain_text(column) == plain_text(name)]
        if len(alike) != 1:
            raise StudyError(f"{self.name} has no column '{name}'. {suggest(name, columns)}")
        return alike[0]

    def _settled(self, wanted: Sequence[str]) -> "Sheet":
        """With the separator and the header's row, where the study leaves them open and just one choice fits."""
        names = set(map(plain_text, wanted))
        readings = self._readings()
        first = next((row for row, _, cells in readings if any(map(plain_text, cells))), None)
        fitting = [
            (row, separator, cells)
            for row, separator, cells in readings
            if names <= set(map(plain_text, cells))
            and self.header_row in (None, row)
            and (not self.separator or separator == self.separator)
        ]
        fitting = [reading for reading in fitting if reading[1] != "spaces"] or fitting
        fitting = [
            reading for reading in fitting if reading[:2] == (self.header_row or first, self.own_separator)
        ] or fitting
        if not fitting:  # a misspelt column is then reported under the reading that has the others
            return self._settled(wanted[:-1]) if len(wanted) > 1 else self
        row, separator, cells = fitting[0]
        if len(rows := sorted({reading[0] for reading in fitting})) > 1:
            choices = listed([*map(str, rows)], last="or")
            raise StudyError(f"The header of {self.path} could be row {choices}. Give one as header_row.")
        if others := [reading[1] for reading in fitting if reading[2] != cells]:
            choices = listed([*map(_as_typed, [separator, *others])], last="or")
            raise StudyError(f"The cells of {self.path} could be divided by {choices}. Give one as separator.")
        return replace(self, header_row=row, separator=self.separator if self.is_workbook else separator)

    def _readings(self) -> list[tuple[int, str, list[str]]]:
        """The top rows' cells, under each separator that it may have."""
        count = max(TOP_ROWS, self.header_row or 0)
        if self.is_workbook:
            rows = _top_of_workbook(self, count, stamp_of(self.path))
            return [(row, self.own_separator, cells) for row, cells in enumerate(rows, 1)]
        with self._text() as file:
            lines = [line[:WIDEST] for line in itertools.islice(file, count)]
        declared = re.findall(r'^"?sep=([^"\r\n])', "".join(lines[:1]))
        return [
            (row, separator, cells)
            for separator in dict.fromkeys([self.own_separator, *declared, *USUAL_SEPARATORS])
            for row, cells in enumerate(_cells_of(lines, separator), 1)
        ]

    def _columns(self, wanted: Sequence[str]) -> tuple[Table, Table]:
        stamp = stamp_of(self.path)
        number, header = self._header()
        places = [self._place(name, header, number, wanted) for name in wanted]
        rows = _body(self, number, len(header), stamp)
        if not rows.empty and any(rows[place].str.contains(UNDECODED, regex=False).any() for place in places):
            raise StudyError(f"{self.path} is not {self.encoding or 'UTF-8'} text. {ENCODING}")
        if rows.empty:
            raise StudyError(f"{self.path} has no rows under its header.")
        lines = _lines_within(self, number, len(header), stamp).reindex(columns=places).fillna("").astype(str)
        if stamp_of(self.path) != stamp:
            raise StudyError(f"{self.path} changed while it was read. Run the same command again.")
        return rows[places].set_axis(wanted, axis="columns"), lines.set_axis(wanted, axis="columns")

    @property
    def is_workbook(self) -> bool:
        return self.path.suffix.lower() in WORKBOOKS

    @property
    def own_separator(self) -> str:
        return self.separator or ("tab" if self.path.suffix.lower() in (".tsv", ".tab") else ",")

    @property
    def sign(self) -> str:
        return _sign_of(self.own_separator)

    def read(self, skipped: int, width: int | None = None, rows: int | None = None) -> Table:
        import pandas as pd

        if self.is_workbook:
            return self._workbook().cells(rows and skipped + rows)[skipped:].reset_index(drop=True)
        try:
            with self._text() as file:
                # pandas's own skiprows miscounts a title of two lines.
                list(itertools.islice(csv.reader(file, delimiter=self.sign, skipinitialspace=True), skipped))
                return pd.read_csv(
                    file,
                    sep=SEPARATORS.get(self.own_separator, self.own_separator),
                    names=width and range(width),
                    skip_blank_lines=False,
                    skipinitialspace=True,
                    nrows=rows,
                    **AS_TYPED,
                ).fillna("")
        except pd.errors.EmptyDataError:
            return pd.DataFrame()
        except (pd.errors.ParserError, csv.Error) as error:
            cause = re.sub(r"(?<=line )\d+", lambda line: str(int(line[0]) + skipped), str(error).split("error: ")[-1])
            raise StudyError(
                f"{self.path} cannot be read: {cause.strip()}. Check the separator, and that a cell which holds it "
                "has quotes at both ends."
            ) from None

    def _text(self) -> TextIO:
        return io.StringIO(_text_of(self.path, self.encoding, stamp_of(self.path)), newline=None)

    def _workbook(self) -> Workbook:
        return Workbook(self.path, self.sheet, stamp_of(self.path))

    def _check_file(self) -> None:
        if not self.path.is_file():
            beside = sorted(file.name for file in self.path.parent.glob(f"*{self.path.suffix}"))
            offer = f"{suggest(self.path.name, beside)} " if beside else ""
            raise StudyError(f"there is no table at {self.path}. {offer}Paths are relative to the study file.")
        if self.path.suffix.lower() in OTHER_WORKBOOKS:
            raise StudyError(f"{self.path} is in a format that cannot be read. Save it as .xlsx or as CSV.")
        if self.path.suffix.lower() in OTHER_TABLES:
            raise StudyError(
                f"{self.path} is in a format that is not read as a table. Save it as CSV or Parquet. A COCO file can "
                "give a concept's regions, as annotations."
            )
        size = self.path.stat().st_size
        if self.is_workbook and zipfile.is_zipfile(self.path):
            with zipfile.ZipFile(self.path) as parts:
                size = sum(part.file_size for part in parts.infolist())
        if size > MOST_BYTES:
            raise StudyError(f"{self.path} holds more than {MOST_BYTES // 10**6} MB. Leave out some rows or columns.")

    def _top_rows(self) -> Iterator[tuple[int, list[str]]]:
        """One by one in a text file, where a title has fewer cells than the rows under it."""
        if self.is_workbook:
            yield from enumerate(self.read(0, rows=self.header_row or TOP_ROWS).to_numpy().tolist(), 1)
            return
        for number in [self.header_row] if self.header_row else range(1, TOP_ROWS + 1):
            yield number, self.read(number - 1, rows=1).to_numpy().ravel().tolist()

    def _header(self) -> tuple[int, list[str]]:
        for number, cells in self._top_rows():
            if any(map(plain_text, cells)) and self.header_row in (None, number):
                return number, cells
        empty = f"Row {self.header_row} of {self.path} is empty" if self.header_row else f"{self.path} starts empty"
        raise StudyError(f"{empty}. Give header_row, the row with the columns' names, counted from 1.{self._sheets()}")

    def _place(self, name: str, header: list[str], number: int, wanted: Sequence[str]) -> int:
        places = [place for place, cell in enumerate(header) if plain_text(cell) == plain_text(name)]
        places = [place for place in places if header[place] == name] or places
        if len(places) > 1:
            raise StudyError(f"{self.path} has {len(places)} columns named '{name}'. Rename all but one.")
        if not places:
            names = [cell.strip()[:60] for cell in header if cell.strip()]
            cure = self._better_settings(name, number, wanted) or suggest(name, names) + self._sheets()
            raise StudyError(f"{self.path} has no column '{name}' in row {number}, its header. {cure}")
        return places[0]

    def _better_settings(self, name: str, number: int, wanted: Sequence[str]) -> str | None:
        """Those under which the top of the table shows the most of the wanted columns, and this one."""
        usual = self.own_separator
        readings = self._readings()
        names = {plain_text(column) for column in wanted}
        found = [(row, sign, names & {plain_text(cell).strip('"') for cell in cells}) for row, sign, cells in readings]
        if not (found := [reading for reading in found if plain_text(name) in reading[2]]):
            is_garbled = any(UNDECODED in cell or "\0" in cell for _, _, cells in readings[:number] for cell in cells)
            return ENCODING if is_garbled else None
        row, label, _ = max(found, key=lambda reading: len(reading[2]))
        settings = [f"separator: {_as_typed(label)}"] if label != usual else []
        settings += [f"header_row: {row}"] if row != number else []
        return f"Give {listed(settings)}." if settings else None

    def _sheets(self) -> str:
        others = self._workbook().other_sheets() if self.is_workbook else []
        return f" Or choose another of its sheets with sheet: {listed(others)}." if others else ""


def _sign_of(separator: str) -> str:
    return " " if separator == "spaces" else SEPARATORS.get(separator, separator)


def _as_typed(separator: str) -> str:
    return separator if separator in SEPARATORS else f'"{separator}"'


def _cells_of(lines: list[str], separator: str) -> Iterator[list[str]]:
    with suppress(csv.Error):  # a stray quote, which reading the table reports
        yield from csv.reader(lines, delimiter=_sign_of(separator), skipinitialspace=True)


@lru_cache(maxsize=1)
def _text_of(path: Path, encoding: str | None, stamp: str) -> str:
    """Letters that cannot be decoded do no harm in a column that is not used."""
    content = path.read_bytes()
    return (not encoding and decoded(content)) or content.decode(encoding or "utf-8", errors="replace")


@lru_cache(maxsize=4)
def _top_of_workbook(sheet: Sheet, rows: int, stamp: str) -> list[list[str]]:
    return list(sheet.read(0, rows=rows).to_numpy().tolist())


@lru_cache(maxsize=4)
def _body(sheet: Sheet, header_row: int, width: int, stamp: str) -> Table:
    """Read once for all the sets that it gives."""
    import pandas as pd

    # From the header on, with a spare column: pandas would take the first cells of a wider first row for an index.
    rows = sheet.read(header_row - 1, width + 1)[1:]
    rows.index += header_row
    is_filled = pd.DataFrame({column: rows[column].str.strip() != "" for column in rows}, rows.index)
    if not sheet.is_workbook and is_filled[width].any():
        raise StudyError(
            f"Row {is_filled[width].idxmax()} of {sheet.path} has more cells than its header. Give every column a "
            "name, and put quotes around a cell that holds the separator."
        )
    return rows[is_filled.any(axis="columns")]


@lru_cache(maxsize=4)
def _lines_within(sheet: Sheet, header_row: int, width: int, stamp: str) -> Table:
    import pandas as pd

    rows = _body(sheet, header_row, width, stamp)
    has_lines = pd.DataFrame({column: rows[column].str.contains("\n", regex=False) for column in rows})
    lines = [
        (number, dict(enumerate(line.split(sheet.sign))))
        for number, *cells in rows[has_lines.any(axis="columns") & (not sheet.is_workbook)].itertuples()
        for line in sheet.sign.join(cells).split("\n")
        if sheet.sign in line.rstrip(sheet.sign)
    ]
    return pd.DataFrame([cells for _, cells in lines], [number for number, _ in lines])
