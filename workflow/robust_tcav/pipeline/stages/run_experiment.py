"""Run one job of an experiment, and save its rows."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from robust_tcav.core.files import write_json
from robust_tcav.core.messages import progress
from robust_tcav.experiments.concept_data import ConceptData
from robust_tcav.steps.base import NOTES, Rows, note
from robust_tcav.steps.pictures import packed
from robust_tcav.study.steps import settings_class


class ExperimentJob(BaseModel):
    name: str
    settings: dict[str, Any]
    title: str

    def run(self, data: Any, output: Path, notes: Iterable[str] = ()) -> None:
        experiment: Any = settings_class(self.name).model_validate(self.settings)
        save_rows(chain(experiment.run(data), map(note, notes)), output, self.name)
        print(f"finished {self.title}")  # for the log


def save_rows(rows: Rows, output: Path, experiment: str) -> None:
    tables = defaultdict(list)
    for table, row in rows:
        picture = row.get("picture")
        tables[table].append(row if picture is None else {**row, "picture": packed(picture)})
        if table == NOTES:
            progress.info("%s: %s", experiment, row["text"])
    write_json(output, tables)


def run(output: Path, job: ExperimentJob, data: ConceptData | dict[str, dict[str, Any]]) -> None:
    """A simulation's `data` is the study's CAV methods."""
    job.run(data, output)
