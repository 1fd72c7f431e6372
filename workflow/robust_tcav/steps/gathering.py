"""From the rows that a step yields to its tables, in a study and in Python."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from robust_tcav.core.tables import NamedRow, Row, Table
from robust_tcav.images.folders import ImageSet
from robust_tcav.images.selection import Selection
from robust_tcav.steps.base import NOTES, Step


def gathered(step: Step, rows: Iterable[NamedRow]) -> tuple[dict[str, Table], list[str]]:
    """Its tables, and its notes."""
    by_table = defaultdict(list)
    for table, row in rows:
        by_table[table].append(row)
    tables = {table: pd.DataFrame(by_table[table], columns=columns) for table, columns in step.tables.items()}
    return step.finish(tables), list(dict.fromkeys(row["text"] for row in by_table[NOTES]))


def with_origin(row: Mapping[str, Any], model: str | None, selection: Selection, step: str) -> Row:
    """With its model, and with the name of its image's file."""
    named = {**row, "model": model}
    if photo := row.get("sha256"):
        named["file"] = selection.file_name(photo, _own_set(selection, step, named))
    return named


def _own_set(selection: Selection, step: str, row: Row) -> ImageSet | None:
    if row.get("kind") == "real":
        return selection.classes[row["class"]]
    if "set" in row and row.get("role") != "concept":
        return selection.shown.get(step, selection.classes).get(row["set"])
    return selection.concepts.get(row["concept"]) if "concept" in row else selection.classes.get(row.get("class", ""))
