"""From the rows of each class to the tables of TCAV."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from robust_tcav.backends.predictions import class_row
from robust_tcav.core.tables import Row
from robust_tcav.images.comparisons import comparison_row
from robust_tcav.steps.record import ModelRecord
from robust_tcav.tcav.significance import with_verdicts


def class_rows(model: str, record: ModelRecord, name: str, scored: dict[str, Any]) -> Iterator[tuple[str, Row]]:
    """From what `score_class` gave, each row with the name of its table."""
    keys = {"model": model, "class": name}
    selection = record.photos
    resolved = record.model
    answers = scored.pop("predictions"), scored.pop("only_answer")
    counts = class_row(*answers, resolved.labels[name], resolved.class_names, resolved.info.head)
    yield (
        "classes",
        keys | counts | {"gradient": record.gradient, "without_pixels": selection.classes[name].without_class},
    )
    shares = scored.pop("shares")
    asked = {row["concept"] for row in scored["summary"]}
    for concept in filter(asked.__contains__, selection.concepts):
        yield "comparisons", keys | comparison_row(selection, name, concept, shares.get(concept))
    order = {concept: place for place, concept in enumerate([*selection.concepts, *selection.negatives])}
    for table, rows in scored.items():
        yield from ((table, keys | row) for row in sorted(rows, key=lambda row: order[row["concept"]]))


def as_tables(rows: list[tuple[str, Row]], columns: dict[str, list[str]]) -> dict[str, pd.DataFrame]:
    tables = {
        name: pd.DataFrame([row for of, row in rows if of == name], columns=names) for name, names in columns.items()
    }
    return tables | {"summary": with_verdicts(tables["summary"])}
