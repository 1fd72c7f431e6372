"""Gather the erasures and stamp tests of all models into the study's tables."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd
from pydantic import BaseModel

from robust_tcav.core.files import read_json, staged, write_json
from robust_tcav.core.tables import Table, write_table
from robust_tcav.scores.columns import EXAMPLES, QUESTION, RELIANCE_TABLES, Row


class Question(BaseModel):
    name: str  # of the class
    concept: str
    own: str  # the names of its parts in the erasures' file
    chance: str


class ModelResults(BaseModel):
    erasure_file: Path | None
    questions: list[Question]
    stamp_files: dict[str, Path]  # by concept


def run(output: Path, models: dict[str, ModelResults], tables: list[str]) -> None:
    rows: dict[str, list[Row]] = {"reliance": [], "stamp": []}
    for model, results in models.items():
        parts = read_json(results.erasure_file) if results.erasure_file else {}
        for each in results.questions:
            rows["reliance"] += question_rows((model, each.name, each.concept), parts[each.own], parts[each.chance])
        for concept, file in results.stamp_files.items():
            rows["stamp"] += ({"model": model, "concept": concept} | row for row in read_json(file))
    with staged(output) as folder:
        write_json(folder / EXAMPLES, examples_in(rows["reliance"]))
        for name in tables:
            write_table(as_table(name, rows[name]), folder / f"{name}.csv")


def question_rows(question: tuple[str, str, str], own: Iterable[Row], by_chance: Iterable[Row]) -> Iterator[Row]:
    keys = dict(zip(QUESTION, question, strict=True))
    return (keys | row | chance for row, chance in zip(own, by_chance, strict=True))


def as_table(name: str, rows: list[Row]) -> Table:
    return pd.DataFrame(rows, columns=RELIANCE_TABLES[name])


def examples_in(rows: list[Row]) -> list[Row]:
    return [{key: row[key] for key in (*QUESTION, "layer", "examples")} for row in rows]
