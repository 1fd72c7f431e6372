"""From the rows of each class to the tables of TCAV."""

from collections.abc import Iterator, Sequence

import pandas as pd

from robust_tcav.backends.predictions import class_row
from robust_tcav.core.tables import NamedRow
from robust_tcav.images.comparisons import comparison_row
from robust_tcav.steps.record import ModelRecord
from robust_tcav.tcav.rows import Series
from robust_tcav.tcav.score import ClassScores
from robust_tcav.tcav.significance import with_verdicts


def class_rows(model: str, record: ModelRecord, name: str, scored: ClassScores) -> Iterator[NamedRow]:
    keys = {"model": model, "class": name}
    selection = record.photos
    resolved = record.model
    answers = scored["predictions"], scored["only_answer"]
    counts = class_row(*answers, resolved.labels[name], resolved.class_names, resolved.info.head)
    without_pixels = selection.classes[name].without_class
    yield "classes", {**keys, **counts, "gradient": record.gradient, "without_pixels": without_pixels}
    rows = scored["rows"]
    asked = {row["concept"] for row in rows["summary"]}
    for concept in selection.concepts:
        if concept in asked:
            yield "comparisons", keys | comparison_row(selection, name, concept, scored["shares"].get(concept))
    order = {concept: place for place, concept in enumerate([*selection.concepts, *selection.negatives])}
    for table in ("scores", "controls", "summary", "sensitivities"):
        of_table: Sequence[Series] = rows[table]
        for row in sorted(of_table, key=lambda row: order[row["concept"]]):
            yield table, {**keys, **row}


def as_tables(rows: list[NamedRow], columns: dict[str, list[str]]) -> dict[str, pd.DataFrame]:
    tables = {
        name: pd.DataFrame([row for of, row in rows if of == name], columns=names) for name, names in columns.items()
    }
    return tables | {"summary": with_verdicts(tables["summary"])}
