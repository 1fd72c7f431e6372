"""Erase each of one model's concepts from each of its classes.

One job does them all, so that the network is loaded once. Each erasure is kept in a file of its own, named like a
job's output, so that editing one concept redoes only that one and a stopped job resumes.
"""

import time
from functools import lru_cache, partial
from pathlib import Path

from pydantic import BaseModel

from robust_tcav.backends.network_files import NetworkFiles
from robust_tcav.core.files import is_whole, read_json, write_json
from robust_tcav.core.messages import ongoing
from robust_tcav.stages.erasure import Eraser, Erasure
from robust_tcav.stages.fit_detectors import FittedDetectors
from robust_tcav.store.detector_files import load_at_layer
from robust_tcav.store.packs import Store

DECODED_BYTES = 2**27  # a class's photos are used again for each concept


class Part(BaseModel):
    erasure: Erasure
    detector_file: Path


def run(output: Path, store: Path, model_key: str, parts: dict[Path, Part], network: NetworkFiles) -> None:
    if missing := [file for file in parts if not is_whole(file)]:
        framing = (model := network.load(model_key)).framing
        kept = lru_cache(DECODED_BYTES // (framing.height * framing.width * framing.channels))
        eraser = Eraser(Store(store), model, kept(partial(network.pixels, framing=framing)))
        next_line = time.monotonic() + 10
        for done, file in enumerate(missing):
            if time.monotonic() > next_line:
                ongoing(f"{network.request.name}: {done} of {len(missing)} erasures")
                next_line = time.monotonic() + 10
            detectors_at = partial(load_at_layer, FittedDetectors, parts[file].detector_file)
            write_json(file, list(parts[file].erasure.rows(eraser, detectors_at)))
    print(f"{len(missing)} of {len(parts)} erasures were missing")  # for the log
    write_json(output, {str(file): read_json(file) for file in parts})
