"""Measure one model's saved repair against the original."""

from pathlib import Path

from robust_tcav.core.files import read_json, scratch_beside
from robust_tcav.images.editing import Addition
from robust_tcav.pipeline.stages.repair_model import TRIALS, saved_detectors
from robust_tcav.pipeline.stages.run_experiment import save_rows
from robust_tcav.repairing.analysis import Assessment
from robust_tcav.repairing.assessment import assessed
from robust_tcav.store.network_files import NetworkFiles
from robust_tcav.store.packs import Store
from robust_tcav.store.stored_model import StoredModel


def run(
    output: Path,
    store: Path,
    model_key: str,
    assessment: Assessment,
    detector_files: dict[str, Path],
    repaired: Path,
    file_names: list[str],
    saved_as: list[str],
    network: NetworkFiles,
    additions: dict[str, Addition],
) -> None:
    """`repaired` is the folder that holds the model's files, and `saved_as` are their paths within the report."""
    original = StoredModel.of_files(store, model_key, network)
    copy = original.model.fed_alike(repaired / file_names[0])
    detectors = saved_detectors(detector_files)
    trials = read_json(repaired / TRIALS)
    with scratch_beside(output) as scratch:
        rows = assessed(assessment, original, copy, Store(scratch), detectors, additions, trials, saved_as)
        save_rows(rows, output, "repair")
