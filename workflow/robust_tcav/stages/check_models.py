from pathlib import Path

from robust_tcav.files import write_json
from robust_tcav.models.request import ModelRequest


def run(output: Path, requests: list[ModelRequest]) -> None:
    # A copy, so that each network is freed before the next is loaded.
    write_json(output, {request.name: request.model_copy().resolve().layers for request in requests})
