"""Run one job of an experiment."""

from pathlib import Path
from typing import Any

from robust_tcav.experiments.experiment import Demonstration, ScoreExperiment, load_experiment
from robust_tcav.experiments.saved import save_rows
from robust_tcav.experiments.setup import Setup


def run(
    output: Path,
    name: str,
    settings: dict[str, Any],
    title: str,
    setup: Setup | None = None,
    methods: dict[str, dict[str, Any]] | None = None,
) -> None:
    experiment = load_experiment(name, settings)
    if isinstance(experiment, ScoreExperiment) and setup:
        rows = experiment.run(setup)
    else:
        assert isinstance(experiment, Demonstration)
        rows = experiment.run(methods or {})
    save_rows(output, rows, name, title)
