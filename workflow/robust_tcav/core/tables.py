"""Writing and reading the CSV tables, so that the user's names stay text."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from robust_tcav.core.files import staged

if TYPE_CHECKING:
    import pandas as pd

# Planning a run imports this module, and would be a second slower with pandas.
Table: TypeAlias = "pd.DataFrame"
Tables = Mapping[str, Table]
# A row that was read from a table. The steps and experiments declare the rows that they make as TypedDicts.
Row = dict[str, Any]
NamedRow = tuple[str, Mapping[str, Any]]  # with the name of its table
QUESTION = ["model", "class", "concept"]
ENDS = ("", "_low", "_high")

NAME_COLUMNS = {
    *("model", "class", "concept", "other", "layer", "method", "control"),
    *("set", "file", "sha256", "label_name", "mistaken_for", "category", "against", "predicted", "winner"),
    *("match", "group", "only_answer", "nearest_concept", "subset", "concept_file", "saved_as", "was"),
    *("words", "similar_words", "name"),
}
PICTURE_COLUMNS = {"photo", "picture"}
# A spreadsheet would run these as a formula. A leading apostrophe prevents that.
FORMULA = r"'*[=+\-@\t\r]"


def write_table(table: Table, path: Path) -> None:
    write_in_parts([table], path)


def write_in_parts(parts: Iterable[Table], path: Path) -> None:
    """Only one part is held at a time."""
    with staged(path) as scratch, scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        for number, part in enumerate(parts):
            escaped = {
                column: part[column].astype("string").str.replace(f"^({FORMULA})", r"'\1", regex=True)
                for column in NAME_COLUMNS.intersection(part)
                if any(re.match(FORMULA, str(name)) for name in part[column].unique()) or part[column].dtype.kind == "f"
            }
            part.assign(**escaped).to_csv(
                file, header=not number, index=False, float_format="%.10g", lineterminator="\n"
            )


def read_table(path: Path) -> Table:
    import pandas as pd

    table = pd.read_csv(path, dtype=dict.fromkeys(NAME_COLUMNS, str), keep_default_na=False, na_values=[""])
    for column in NAME_COLUMNS.intersection(table):
        if any(name.startswith("'") for name in table[column].dropna().unique()):
            table[column] = table[column].str.replace(f"^'({FORMULA})", r"\1", regex=True)
    return table


def read_with_pictures(path: Path) -> Table:
    """A table of a report, with whole paths to its pictures."""
    table = read_table(path)
    for column in PICTURE_COLUMNS.intersection(table):
        table[column] = table[column].astype(object).map(path.parents[1].joinpath, na_action="ignore")
    return table


def leading_series(table: Table) -> Table:
    """The rows that speak for a study: those of the difference of means, which the verdict is about (or else of the
    first method), at each question's largest negative size, which is the steadiest.
    """
    if table.empty or "method" not in table:
        return table
    methods = list(table["method"].unique())
    rows = table[table["method"] == ("mean" if "mean" in methods else methods[0])]
    if "negative_size" not in table:
        return rows
    question = [column for column in ("model", "class", "concept") if column in table]
    return rows[rows["negative_size"] == rows.groupby(question)["negative_size"].transform("max")]


def at_middle_layer(table: Table) -> Table:
    middle = table.groupby("model")["layer"].transform(lambda layers: layers.unique()[layers.nunique() // 2])
    return table[table["layer"] == middle]
