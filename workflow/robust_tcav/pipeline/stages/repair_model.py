"""Tune a repaired copy of one model. Nothing is written until it is whole, so a stopped job starts again."""

from functools import partial
from pathlib import Path

from robust_tcav.core.files import staged, write_json
from robust_tcav.core.messages import StudyError
from robust_tcav.images.editing import Addition
from robust_tcav.reliance.concept_detectors import DetectorsAt, FittedDetectors
from robust_tcav.repairing.analysis import editors_for
from robust_tcav.repairing.tuning import Tuning, TuningSearch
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
    tuning: Tuning,
    detector_files: dict[str, Path],
    file_name: str,
    network: NetworkFiles,
    additions: dict[str, Addition],
) -> None:
    original = StoredModel.of_files(store, model_key, network)
    try:
        search = TuningSearch(
            tuning, original, editors_for(tuning.concepts, saved_detectors(detector_files), additions, original)
        )
        trials = search.run()
        with staged(output) as folder:
            folder.mkdir()
            search.save(folder / file_name)
            write_json(folder / TRIALS, trials)
    except StudyError as error:
        raise StudyError(f"repair of {network.request.name}: {error}") from error
