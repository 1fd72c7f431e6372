"""Run one job of an experiment."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from robust_tcav.experiments.experiment import NOTES, Demonstration, ModelExperiment, load_experiment
from robust_tcav.experiments.setup import Setup
from robust_tcav.files import write_json
from robust_tcav.messages import progress


def run(
    output: Path,
    name: str,
    settings: dict[str, Any],
    title: str,
    setup: Setup | None = None,
    methods: dict[str, dict[str, Any]] | None = None,
) -> None:
    experiment, tables = load_experiment(name, settings), defaultdict(list)
    if isinstance(experiment, ModelExperiment) and setup:
        rows = experiment.run(setup)
    else:
        assert isinstance(experiment, Demonstration)
        rows = experiment.run(methods or {})
    for table, row in rows:
        tables[table].append(row)
        if table == NOTES:
            progress.info("%s: %s", name, row["text"])
    write_json(output, tables)
    progress.info("%s: finished %s", name, title)
