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
from robust_tcav.core.messages import StudyError, cause_of

TOLERANCE = 0.02  # of the logits' size: far above rounding, even in half precision


def first_tuner(model: LoadedModel, layers: Sequence[str], erases: bool) -> tuple[str, Tuner]:
    """For the first of the layers at which the model can be rebuilt. If there is none, it raises the first reason."""
    if model.spec.inputs:
        raise StudyError("a model with further inputs cannot be saved as a repaired copy. Remove repair.")
    backend = backend_behind(model.network)
    reasons = []
    for layer in layers:
        try:
            with _rebuilding(), tempfile.TemporaryDirectory() as folder:
                if not (tuner := backend.tuner(model.network, layer)).weights():
                    raise StudyError(f"no weights come after {layer}. Choose an earlier layer.")
                nothing = np.zeros((1, model.info.shape_of(layer)[-1]), np.float32)
                projection = Projection(nothing[0], nothing, nothing) if erases else None
                file = Path(folder, f"model{backend.SUFFIX}")
                tuner.save(file, projection, model.record(None, layer))
                inputs = _trial_inputs(model)
                _read_back(file, model, inputs, model.logits(inputs))
                return layer, tuner
        except StudyError as error:
            reasons.append(error)
    raise reasons[0]


def save_weights(original: LoadedModel, repaired: LoadedModel, file: Path) -> None:
    """For the original's own code. The file's name says in which form."""
    backend_behind(original.network).save_weights(original.network, repaired.network, original.spec, file)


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
