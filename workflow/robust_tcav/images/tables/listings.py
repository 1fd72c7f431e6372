"""Which images a table lists."""

import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import BaseModel

from robust_tcav.core.files import digest_of
from robust_tcav.core.messages import StudyError, counted, listed, suggest
from robust_tcav.core.tables import Table
from robust_tcav.images.settings import Bands, Cells, Range
from robust_tcav.images.tables.cells import numbers_in, plain_name, plain_text, plain_value
from robust_tcav.images.tables.reader import Sheet

if TYPE_CHECKING:
    import pandas as pd

COLUMN = re.compile(r"\{([^{}]+)\}")
BETWEEN_COLUMNS = ", "  # in a stratum
MOST_VALUES = 20  # in a message


class Entry(NamedTuple):
    """What a table says of one image."""

    group: str | None  # a digest, so that no patient's id is copied
    stratum: str  # its values in the matched columns
    cells: dict[str, float]  # for the model's further inputs


class Listing(BaseModel):
    sheet: Sheet
    file: str
    where: dict[str, Cells] = {}
    group: str | None = None
    match: list[str] = []
    bands: Bands = {}
    inputs: tuple[tuple[str, float | None], ...] = ()  # columns, each with its default
    skip_missing: bool = False

    @property
    def conditions(self) -> str:
        """`where`, however it is spelt."""
        pairs = {
            f" {plain_text(key)} {plain_value(str(value))}" for key, values in self.where.items() for value in values
        }
        return "".join(sorted(pairs))

    def entries(self, root: Path, list_files: Callable[[Path], list[str]]) -> tuple[dict[str, Entry], list[str]]:
        """By file within `root`, in order of name; and the images that are listed but not there."""
        wanted = [*self._parts[1::2], *self.where, *self.match, *([self.group] if self.group else [])]
        wanted += [column for column, default in self.inputs if default is None or self.sheet.has(column, wanted)]
        table, lines = self.sheet.columns(list(dict.fromkeys(wanted)))
        names_by_row: dict[int, str] = self._names(table).to_dict()
        files = Files(root, list_files, names_by_row.values())
        self._refuse_swallowed_rows(lines, names_by_row.values(), files)
        rows = self._chosen(table)
        cells = self._cells(table, rows)
        rows = rows.assign(
            **{
                key: _banded(self._numbers(table, key, rows), edges)
                for key, edges in self.bands.items()
                if key in self.match
            }
        )
        entries: dict[str, Entry] = {}
        missing = []
        for number, row in rows.to_dict("index").items():
            if (file := files.find(names_by_row[number])) is None:
                missing.append(f"{names_by_row[number]} (row {number})")
            elif entries.setdefault(file, entry := self._entry(row, cells.get(number, {}))) != entry:
                raise StudyError(
                    f"row {number} of {self.sheet.name} lists {file} again, with other values under "
                    f"{listed([*self.match, *filter(None, [self.group]), *dict(self.inputs)])}. Keep one of the rows."
                )
        if missing and not (entries and self.skip_missing):
            cure = "Add them, or give skip_missing: true." if entries else f"Check root and file.{files.example()}"
            raise StudyError(
                f"{root} lacks {len(missing):,} of the {counted(len(rows), 'image')} that {self.sheet.name} "
                f"lists: {listed(missing)}. {cure}"
            )
        return dict(sorted(entries.items())), missing

    def labels(self, root: Path, list_files: Callable[[Path], list[str]]) -> dict[str, str]:
        """By file: its value in the one matched column, as the table first spells it. A bare number gets the column."""
        [column] = self.match
        (table, _) = self.sheet.columns(self.match)
        typed = {self._stratum({column: cell}): cell.strip() for cell in table[column].unique()[::-1]}
        for stratum, cell in typed.items():
            typed[stratum] = cell if re.search(r"[^\W\d]", plain_value(cell)) else f"{column} {cell or 'empty'}"
        return {file: typed[entry.stratum] for file, entry in self.entries(root, list_files)[0].items()}

    @property
    def _parts(self) -> list[str]:
        """Text and columns in turn."""
        return COLUMN.split(self.file) if COLUMN.search(self.file) else ["", self.file, ""]

    def _names(self, table: Table) -> "pd.Series":
        names: Any = self._parts[0]
        for column, text in zip(self._parts[1::2], self._parts[2::2], strict=True):
            names = names + table[column].str.strip().str.replace("\\", "/") + text
        return names

    def _refuse_swallowed_rows(self, lines: Table, named: Iterable[str], files: "Files") -> None:
        """Between two stray quotes, such as ditto marks, rows become a cell whose lines name images."""
        if lines.empty:
            return
        known = set(map(plain_name, named))
        for number, name in self._names(lines).items():
            if plain_name(name) not in known and files.find(name):
                raise StudyError(
                    f"row {number} of {self.sheet.name} has a cell that starts with a quote and runs on into the "
                    f"next rows, such as that of {name}. Remove that quote."
                )

    def _chosen(self, table: Table) -> Table:
        rows = table
        table_name = self.sheet.name
        for column, values in self.where.items():
            cells = table[column].map(plain_value)
            texts = [value for value in values if isinstance(value, str)]
            is_chosen = cells[rows.index].isin([plain_value(value) for value in texts])
            if ranges := [value for value in values if isinstance(value, Range)]:
                numbers = self._numbers(table, column, rows[~is_chosen])
                for within in ranges:
                    is_chosen |= within.holds(numbers).reindex(rows.index, fill_value=False)
                if len(rows) == len(table) and numbers.notna().any() and not is_chosen.any():
                    raise StudyError(
                        f"no row of {table_name} has {' or '.join(map(str, ranges))} under {column}. Its numbers run "
                        f"from {numbers.min():g} to {numbers.max():g}."
                    )
            for value in texts:
                if len(unclear := cells[cells.isin([f"{plain_value(value)}{sign}000" for sign in ".,"])]):
                    raise StudyError(
                        f"row {unclear.index[0]} of {table_name} has {unclear.iloc[0]} under {column}, which "
                        f"may be {value} or a thousand times that. Save the column as plain whole numbers."
                    )
                if not (cells == plain_value(value)).any():
                    offer = _existing(value, table[column], cells)
                    raise StudyError(f"no row of {table_name} has '{value}' under {column}. {offer}")
            rows = rows[is_chosen]
        if rows.empty:
            raise StudyError(f"no row of {table_name} meets {listed(list(self.where))} at once. Remove a condition.")
        return rows

    def _numbers(self, table: Table, column: str, rows: Table) -> "pd.Series":
        """Of these rows. An empty cell is NaN."""
        numbers = numbers_in(table[column].unique())
        if len(odd := rows.loc[rows[column].isin([cell for cell in numbers if numbers[cell] is None]), column]):
            raise StudyError(
                f"row {odd.index[0]} of {self.sheet.name} has '{odd.iloc[0][:40]}' under {column}, which is not "
                "clearly a number. Write a plain one, with no sign for thousands, or leave the cell empty."
            )
        return rows[column].map(numbers).astype(float)

    def _cells(self, table: Table, rows: Table) -> dict[int, dict[str, float]]:
        """By row."""
        cells: dict[int, dict[str, float]] = defaultdict(dict)
        for column, default in (entry for entry in self.inputs if entry[0] in table):
            numbers = self._numbers(table, column, rows)
            if default is None and numbers.isna().any():
                raise StudyError(
                    f"row {numbers.isna().idxmax()} of {self.sheet.name} has no {column}, which the model takes. "
                    f"Fill it in, or write that input as {{column: {column}, default: NUMBER}}."
                )
            for number, value in numbers.dropna().items():
                cells[number][column] = value
        return cells

    def _entry(self, row: dict[str, str], cells: dict[str, float]) -> Entry:
        group = plain_name(plain_value(row[self.group])) if self.group else ""
        return Entry(digest_of(group)[:16] if group else None, self._stratum(row), cells)

    def _stratum(self, row: dict[str, str]) -> str:
        return BETWEEN_COLUMNS.join(f"{plain_text(key)} {plain_value(row[key]) or 'empty'}" for key in self.match)


def _banded(numbers: "pd.Series", bands: float | list[float]) -> "pd.Series":
    """A band holds its lower limit. `bands` is their width, or the limits between them."""

    def band_of(number: float) -> str:
        if isinstance(bands, list):
            low = max((band for band in bands if band <= number), default=-math.inf)
            high = min((band for band in bands if band > number), default=math.inf)
        else:
            high = (low := math.floor(number / bands + 1e-9) * bands) + bands
        return f"from {low:g} to under {high:g}"

    return numbers.map(band_of, na_action="ignore").astype(object).fillna("")


def _existing(value: str, typed: "pd.Series", cells: "pd.Series") -> str:
    counts = cells.value_counts()
    spelling = typed.str.strip().groupby(cells).first()
    values = [f"{spelling[cell] or 'empty'} ({counted(count, 'row')})" for cell, count in counts.items()]
    nearest = f" {suggest(value, spelling[counts.index[:10_000]])}" if len(values) > MOST_VALUES else ""
    return f"It has {listed(values, MOST_VALUES)}.{nearest}"


class Files:
    """Finds the file that a row names, though its letter case, leading zeros or subfolder differ."""

    def __init__(self, root: Path, list_files: Callable[[Path], list[str]], named: Iterable[str]) -> None:
        self._root = root
        self._list_files = list_files
        self._named = Counter(named)

    @cached_property
    def _by_plain_name(self) -> dict[str, list[str]]:
        files = defaultdict(list)
        for file in self._list_files(self._root):
            files[plain_name(file.rpartition("/")[2])].append(file)
        return files

    @cached_property
    def _some_are_in_place(self) -> bool:
        """Then a namesake in a subfolder, such as masks/007.png, is no stand-in for an image that is missing."""
        files = {plain_name(file) for alike in self._by_plain_name.values() for file in alike}
        return any(plain_name(name).removeprefix("./") in files for name in self._named)

    def find(self, name: str) -> str | None:
        is_there = os.path.isfile(self._root / name)  # noqa: PTH113  # Path.is_file raises on a name that is too long
        if is_there and self._named[name] == 1:
            return os.path.normpath(name)
        ending = "/" + plain_name(name).removeprefix("./")
        alike = self._by_plain_name.get(ending.rpartition("/")[2], [])
        alike = [file for file in alike if f"/{plain_name(file)}".endswith(ending) and file not in self._named]
        if self._some_are_in_place:
            alike = [file for file in alike if f"/{plain_name(file)}" == ending]
        if is_there:  # and named twice: 007 and 7 may have become one
            alike = [os.path.normpath(name), *(file for file in alike if file != os.path.normpath(name))]
        if len(alike) > 1:
            raise StudyError(
                f"{name} could be {' or '.join(alike[:4])} in {self._root}. Write the names in full: in a "
                "spreadsheet, format the ids as text, so that they keep their zeros."
            )
        return alike[0] if alike else None

    def example(self) -> str:
        files = sorted(file for alike in self._by_plain_name.values() for file in alike)
        return f" The folder has files such as {files[len(files) // 2]}." if files else ""
