"""What loading a model read and produced. The text of a model's code does not tell either."""

from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel

from robust_tcav.backends import BACKENDS, framework_of
from robust_tcav.backends.files_read import FileWatcher
from robust_tcav.backends.loaded import LoadedModel
from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.core.files import digest_of_file

ROUNDING = 1e-4  # of a logit: another machine's arithmetic may differ by so much


class Fingerprint(BaseModel):
    """Of a model on the hub that runs no code of its own, the revision says all."""

    revision: str | None = None
    is_current: bool = True  # not so where the hub could not be asked for a newer revision
    framework: Literal["keras", "torch"] | None = None
    files: dict[Path, str] = {}  # with their digests: those that it read, besides those that the study names
    weights_sha256: str | None = None
    logits: list[float] = []  # for some made-up images

    def has_logits_of(self, other: "Fingerprint") -> bool:
        if len(self.logits) != len(other.logits):
            return False
        # Not the largest, since a class may be masked with −1e9.
        usual = np.quantile(np.abs(other.logits or [0]), 0.25, method="lower")
        return np.allclose(self.logits, other.logits, rtol=ROUNDING, atol=ROUNDING * usual)


def take_fingerprint(spec: NetworkSpec) -> Fingerprint:
    """In a process that has loaded no other model."""
    watcher = FileWatcher()
    device = "cpu" if spec.device == "cpu" else "auto"  # the machine that plans a run may lack its GPU
    model = LoadedModel(spec.model_copy(update={"device": device, "tf32": False}), "")
    logits = _logits_of_made_up_images(model)
    libraries = {package for backend in BACKENDS.values() for package in backend.PACKAGES}
    read = watcher.files(model.layer_packages - libraries)
    named = spec.local_files().values()
    snapshot = model.network.defaults.snapshot
    return Fingerprint(
        revision=model.info.revision,
        is_current=snapshot.is_current if snapshot else True,
        framework=framework_of(model.network.model),
        files={file: digest_of_file(file) for file in read if not any(map(file.is_relative_to, named))},
        weights_sha256=model.info.weights_sha256,
        logits=logits,
    )


def _logits_of_made_up_images(model: LoadedModel) -> list[float]:
    """Noise, pure colours and a ramp. They show a change that no file does, such as a library's or a variable's."""
    shape = model.framing.shape
    noise = np.random.default_rng(0).random(shape)
    ramp = np.linspace(0, 1, noise.size).reshape(shape)
    white = 255 if model.framing.has_scaling else 1
    logits: list[float] = []
    for image in (noise, noise.round(), ramp):
        inputs = model.preprocess(white * image[None])
        result = model.network.run(inputs, [], np.empty((1, 0), np.int32), "logit", to_the_end=True)
        logits += np.nan_to_num(np.array(result.logits).ravel(), posinf=0, neginf=0).tolist()
    return logits
