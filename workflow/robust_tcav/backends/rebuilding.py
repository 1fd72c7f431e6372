"""Making sure that a model can be saved as a repaired copy, and that the saved file does what was tuned."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from robust_tcav.backends import backend_behind
from robust_tcav.backends.input_record import InputRecord
from robust_tcav.backends.loaded import LoadedModel
from robust_tcav.backends.projection import Projection
from robust_tcav.backends.protocol import Tuner
from robust_tcav.core.blocks import Values
from robust_tcav.core.messages import StudyError, cause_of, progress

TOLERANCE = 0.02  # of the logits' size: far above rounding, even in half precision


def tuners_for(model: LoadedModel, layers: Sequence[str], erases: bool, record: InputRecord) -> dict[str, Tuner]:
    """By layer, for those at which the model can be rebuilt. If there are none, it raises the first reason."""
    if model.spec.inputs:
        raise StudyError("a model with further inputs cannot be saved as a repaired copy. Remove repair.")
    backend = backend_behind(model.network)
    tuners: dict[str, Tuner] = {}
    reasons = []
    for layer in layers:
        try:
            with _rebuilding(), tempfile.TemporaryDirectory() as folder:
                if not (tuner := backend.tuner(model.network, layer)).weights():
                    raise StudyError(f"no weights come after {layer}. Choose an earlier layer.")
                nothing = np.zeros((1, model.info.shape_of(layer)[-1]), np.float32)
                projection = Projection(nothing[0], nothing, nothing) if erases else None
                file = Path(folder, f"model{backend.SUFFIX}")
                tuner.save(file, projection, record)
                if not tuners:  # the other layers differ only in whether a projection can be put there
                    inputs = _trial_inputs(model)
                    _read_back(file, model, inputs, model.logits(inputs))
                tuners[layer] = tuner
        except StudyError as error:
            reasons.append(error)
    if not tuners:
        raise reasons[0]
    for layer in (layer for layer in layers if layer not in tuners):
        progress.info("repair: passed over %s, where the model cannot be rebuilt", layer)
    return tuners


def save_repaired(
    model: LoadedModel, layer: str, tuner: Tuner, projection: Projection | None, record: InputRecord, file: Path
) -> LoadedModel:
    """It returns the model as it is read from that file."""
    inputs = _trial_inputs(model)
    activations = model.run(inputs, [layer], np.empty((len(inputs), 0), np.int32), "logit").activations[layer]
    activations = (projection.applied(activations) if projection else activations).reshape(len(inputs), -1)
    with _rebuilding():
        tuner.save(file, projection, record)
        return _read_back(file, model, inputs, tuner.logits(activations, inputs))


def _trial_inputs(model: LoadedModel) -> Values:
    return model.preprocess(np.random.default_rng(0).uniform(0, 255, [3, *model.info.input_shape]))


def _read_back(file: Path, model: LoadedModel, inputs: Values, expected: Values) -> LoadedModel:
    copy = model.fed_alike(file)
    if np.abs(copy.logits(inputs) - expected).max() > TOLERANCE * np.abs(expected).max() + 1e-5:
        raise StudyError("a saved copy gives other answers. Its code may depend on more than its input and weights.")
    return copy


@contextmanager
def _rebuilding() -> Iterator[None]:
    try:
        yield
    except (OSError, MemoryError):
        raise
    except Exception as error:  # the frameworks and the user's own code each fail in their own way
        cause = error if isinstance(error, StudyError) else f"{cause_of(error)}."
        raise StudyError(f"the model cannot be rebuilt as a repaired copy: {cause}") from error
