"""Run an inspection on one model."""

from pathlib import Path
from typing import Any

from robust_tcav.experiments.experiment import load_experiment
from robust_tcav.experiments.inspection import Inspection
from robust_tcav.experiments.saved import save_rows
from robust_tcav.experiments.scene import Scene
from robust_tcav.models.request import ModelRequest


def run(
    output: Path,
    name: str,
    settings: dict[str, Any],
    title: str,
    scene: Scene,
    request: ModelRequest | None = None,
    paths: dict[str, Path] | None = None,
) -> None:
    experiment = load_experiment(name, settings)
    assert isinstance(experiment, Inspection)
    if request:
        scene.connect(request, paths or {})
    save_rows(output, experiment.run(scene), name, title)
