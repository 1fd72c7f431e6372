"""Erase each of one model's concepts from each of its classes.

One job does them all, so that the network is loaded once. Each erasure is kept in a file of its own, named like a
job's output, so that editing one concept redoes only that one and a stopped job resumes.
"""

import time
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from robust_tcav.backends.network_files import NetworkFiles
from robust_tcav.core.checksums import is_sound, write_sealed
from robust_tcav.core.files import read_json, write_json
from robust_tcav.core.messages import ongoing
from robust_tcav.stages.erasure import Eraser, Erasure
from robust_tcav.stages.fit_detectors import FittedDetectors
from robust_tcav.store.detector_files import load_at_layer


class Part(BaseModel):
    erasure: Erasure
    detector_file: Path


def run(output: Path, store: Path, model_key: str, parts: dict[Path, Part], network: NetworkFiles) -> None:
    if missing := [file for file in parts if not is_sound(file)]:
        eraser = Eraser.of_files(store, model_key, network)
        next_line = time.monotonic() + 10
        for done, file in enumerate(missing):
            if time.monotonic() > next_line:
                ongoing(f"{network.request.name}: {done} of {len(missing)} erasures")
                next_line = time.monotonic() + 10
            detectors_at = partial(load_at_layer, FittedDetectors, parts[file].detector_file)
            write_sealed(file, list(parts[file].erasure.rows(eraser, detectors_at)))
    print(f"{len(missing)} of {len(parts)} erasures were missing")  # for the log
    write_json(output, {str(file): read_json(file) for file in parts})
