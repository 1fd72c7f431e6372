"""Tune a repaired copy of one model. Nothing is written until it is whole, so a stopped job starts again."""

from functools import partial
from pathlib import Path

from robust_tcav.backends.rebuilding import save_weights
from robust_tcav.core.files import staged, write_json
from robust_tcav.core.messages import StudyError
from robust_tcav.images.editing import Addition
from robust_tcav.reliance.concept_detectors import DetectorsAt, FittedDetectors
from robust_tcav.repairing.analysis import editors_for
from robust_tcav.repairing.tuning import Tuning, TuningTask
from robust_tcav.store.detector_files import load_at_layer
from robust_tcav.store.network_files import NetworkFiles
from robust_tcav.store.stored_model import StoredModel

TRIALS = "trials.json"


def saved_detectors(files: dict[str, Path]) -> dict[str, DetectorsAt]:
    return {name: partial(load_at_layer, FittedDetectors, file) for name, file in files.items()}


def run(
    output: Path,
    store: Path,
    model_key: str,
    task: TuningTask,
    detector_files: dict[str, Path],
    file_names: list[str],
    network: NetworkFiles,
    additions: dict[str, Addition],
) -> None:
    """`file_names` are those of the model, and perhaps of its weights."""
    original = StoredModel.of_files(store, model_key, network)
    detectors = saved_detectors(detector_files)
    try:
        editors = editors_for([concept.sought for concept in task.concepts], detectors, additions, original)
        tuning = Tuning(task, original, detectors, editors)
        trials = tuning.run()
        with staged(output) as folder:
            folder.mkdir()
            repaired = tuning.save(folder / file_names[0])
            for name in file_names[1:]:
                save_weights(original.model, repaired, folder / name)
            write_json(folder / TRIALS, trials)
    except StudyError as error:
        raise StudyError(f"repair of {network.request.name}: {error}") from error
