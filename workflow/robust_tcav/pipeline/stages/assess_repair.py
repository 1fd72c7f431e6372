"""Measure one model's saved repair against the original."""

from itertools import chain
from pathlib import Path

from robust_tcav.core.files import read_json, scratch_beside
from robust_tcav.images.editing import Addition
from robust_tcav.pipeline.stages.repair_model import TRIALS, saved_detectors
from robust_tcav.pipeline.stages.run_experiment import save_rows
from robust_tcav.repairing.analysis import assessed, editors_for, trial_rows
from robust_tcav.repairing.measures import Assessment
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
    file_name: str,
    saved_as: str,
    network: NetworkFiles,
    additions: dict[str, Addition],
) -> None:
    """`repaired` is the folder that holds the model's file, and `saved_as` is its path within the report."""
    original = StoredModel.of_files(store, model_key, network)
    editors = editors_for(assessment.concepts, saved_detectors(detector_files), additions, original)
    with scratch_beside(output) as scratch:
        rows = assessed(assessment, original, editors, original.model.fed_alike(repaired / file_name), Store(scratch))
        save_rows(chain(rows, trial_rows(read_json(repaired / TRIALS), saved_as)), output, "repair")
