"""Test each of one model's classes for each of its concepts, in the layers and in the pixels.

One job does them all, so that the network is loaded once. Each part is kept in a file of its own, named like a job's
output, so that editing one concept redoes only its parts and a stopped job resumes.
"""

from functools import cache, partial
from pathlib import Path

from pydantic import BaseModel

from robust_tcav.core.checksums import verify_checksum, write_with_checksum
from robust_tcav.core.files import read_json, write_json
from robust_tcav.core.messages import OngoingCount
from robust_tcav.images.editing import Addition
from robust_tcav.reliance.analysis import Task, rows_of
from robust_tcav.reliance.concept_detectors import FittedDetectors
from robust_tcav.store.detector_files import load_at_layer
from robust_tcav.store.network_files import NetworkFiles
from robust_tcav.store.stored_model import StoredModel


class Part(BaseModel):
    task: Task
    detector_file: Path | None = None


def run(
    output: Path,
    store: Path,
    model_key: str,
    parts: dict[Path, Part],
    network: NetworkFiles,
    additions: dict[str, Addition],
) -> None:
    if missing := [file for file in parts if not verify_checksum(file)]:
        stored = StoredModel.of_files(store, model_key, network)
        count = OngoingCount()
        for done, file in enumerate(missing):
            count.show(f"{network.request.name}: {done} of {len(missing)} tests")
            detector_file = parts[file].detector_file
            detectors_at = cache(partial(load_at_layer, FittedDetectors, detector_file)) if detector_file else None
            write_with_checksum(file, list(rows_of(parts[file].task, stored, detectors_at, additions)))
    print(f"{len(missing)} of {len(parts)} parts were missing")  # for the log
    write_json(output, {str(file): read_json(file) for file in parts})
