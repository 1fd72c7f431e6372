"""Run one job of an experiment."""

from pathlib import Path
from typing import Any

from robust_tcav.experiments.base import ScoreExperiment, Simulation, experiment_class
from robust_tcav.experiments.concept_data import ConceptData
from robust_tcav.experiments.shared.saved_rows import save_rows


def run(
    output: Path,
    name: str,
    settings: dict[str, Any],
    title: str,
    data: ConceptData | None = None,
    methods: dict[str, dict[str, Any]] | None = None,
) -> None:
    experiment = experiment_class(name).model_validate(settings)
    if isinstance(experiment, ScoreExperiment) and data:
        rows = experiment.run(data)
    else:
        assert isinstance(experiment, Simulation)
        rows = experiment.run(methods or {})
    save_rows(output, rows, name, title)
