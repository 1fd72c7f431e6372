"""Loading a Keras model, with what its source tells of its input and its classes."""

from pathlib import Path
from typing import Any

import robust_tcav.backends.keras.environment  # noqa: F401  # isort: skip
import keras

from robust_tcav.backends.keras import is_model
from robust_tcav.backends.keras.applications import load_application
from robust_tcav.backends.keras.model_files import load_model_file
from robust_tcav.backends.keras.presets import load_preset, preprocessor_of
from robust_tcav.backends.protocol import SourceDefaults
from robust_tcav.backends.spec import (
    APPLICATIONS,
    KERAS_SUFFIXES,
    SAVED_MODEL,
    NetworkSpec,
    is_torch_file,
    split_function,
)
from robust_tcav.core.messages import StudyError
from robust_tcav.core.own_code import build_model, loading


def load_model(spec: NetworkSpec) -> tuple[Any, SourceDefaults]:
    source, defaults = spec.source or "", None
    if is_torch_file(spec.weights) or spec.weights_key:
        if split_function(source):
            build_model(source, is_model)  # it may turn out to be PyTorch's
        raise StudyError(
            f"{spec.weights} is taken for PyTorch's weights, but the model is of Keras. Give a .weights.h5 file "
            "without weights_key, or a PyTorch source."
        )
    # Automatic layer names and unseeded weights must not depend on what this process did before.
    keras.backend.clear_session(free_memory=False)  # collecting garbage takes longer than loading a small model
    keras.utils.set_random_seed(0)
    with loading(source):
        if source.startswith(APPLICATIONS):
            return load_application(source.removeprefix(APPLICATIONS), spec)
        if split_function(source):
            model = build_model(source, is_model)
        elif source.lower().endswith(KERAS_SUFFIXES) or Path(source, SAVED_MODEL).exists():
            model = load_model_file(Path(source), spec.trusted)
        else:
            model, defaults = load_preset(source, spec)
        if not is_model(model):
            raise StudyError(f"{source} holds a {type(model).__name__}, not a keras.Model.")
        if source.lower().endswith(".json") and not spec.weights_file:
            raise StudyError(f"{source} is an architecture alone. Give the file of its weights as weights.")
        if spec.weights_file:
            model.load_weights(spec.weights)
    return model, defaults or defaults_of(model)


def defaults_of(model: Any) -> SourceDefaults:
    """What the model itself tells. Keras's loaders do not antialias, so it was probably trained without."""
    return preprocessor_of(model) or SourceDefaults(antialias=False)
