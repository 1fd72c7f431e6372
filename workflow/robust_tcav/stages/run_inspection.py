"""Run an inspection on one model."""

from pathlib import Path
from typing import Any

from robust_tcav.backends.request import ModelRequest
from robust_tcav.experiments.base import experiment_class
from robust_tcav.experiments.inspection import Inspection
from robust_tcav.experiments.model_data import ModelData
from robust_tcav.experiments.shared.saved_rows import save_rows


def run(
    output: Path,
    name: str,
    settings: dict[str, Any],
    title: str,
    data: ModelData,
    request: ModelRequest | None = None,
    paths: dict[str, Path] | None = None,
) -> None:
    experiment = experiment_class(name).model_validate(settings)
    assert isinstance(experiment, Inspection)
    if request:
        data.connect(request, paths or {})
    save_rows(output, experiment.run(data), name, title)
