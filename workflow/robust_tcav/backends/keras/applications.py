"""The models of keras.applications."""

import importlib
import re
from pathlib import Path
from typing import Any

import h5py
import keras
import numpy as np

from robust_tcav.backends.keras.presets import imagenet_names
from robust_tcav.backends.protocol import SourceDefaults
from robust_tcav.backends.scaling import Scaling
from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.core.messages import StudyError, suggest

IMAGENET_STD = np.array([0.229, 0.224, 0.225])


def load_application(name: str, spec: NetworkSpec) -> tuple[Any, SourceDefaults]:
    builders = {key: value for key, value in vars(keras.applications).items() if key[0].isupper()}
    if name not in builders:
        raise StudyError(f"unknown Keras application '{name}'. {suggest(name, builders)}")
    family = importlib.import_module(builders[name].__module__)
    model = builders[name](weights="imagenet" if spec.weights is None else None)
    variant = ""
    if spec.weights_file:
        model.load_weights(spec.weights)
        if re.fullmatch(r"EfficientNetB\d", name) and _began_with_imagenet(model, spec.weights_file):
            model = _rescaled_again(model)
            variant = "with the Rescaling of ImageNet's weights"
    return model, SourceDefaults(
        Scaling(f"Keras's {family.__name__.rpartition('.')[2]}", family.preprocess_input),
        size=None if model.input_shape[1] else (224, 224),  # MobileNetV3 leaves its size open
        class_names=imagenet_names(),
        pretrained=True,
        variant=variant,
    )


def named_scaling(family: str) -> Scaling:
    """The preprocessing of a Keras application, such as resnet50."""
    families = [name for name, module in vars(keras.applications).items() if hasattr(module, "preprocess_input")]
    families.remove("imagenet_utils")
    if family not in families:
        raise StudyError(f"unknown preprocess '{family}'. {suggest(family, families)}")
    return Scaling(f"Keras's {family}", getattr(keras.applications, family).preprocess_input)


def _began_with_imagenet(model: Any, weights: Path) -> bool:
    """Keras then adds a second Rescaling, which has no weights. The file names it, or has ImageNet's statistics."""
    names: list[str] = []
    if h5py.is_hdf5(weights):
        with h5py.File(weights, locking=False) as file:
            file.visit(names.append)
    rescalings = [name for name in names if re.search(r"(^|/)(rescaling|tf\.math\.truediv)(_\d+)?$", name)]
    return len(rescalings) > 1 or np.allclose(np.ravel(_normalization_of(model).variance), IMAGENET_STD)


def _normalization_of(model: Any) -> Any:
    return next(layer for layer in model.layers if isinstance(layer, keras.layers.Normalization))


def _rescaled_again(model: Any) -> Any:
    normalization = _normalization_of(model)
    rescaling = keras.layers.Rescaling((IMAGENET_STD**-0.5).tolist())

    def call(layer: Any, *args: Any, **kwargs: Any) -> Any:
        output = layer(*args, **kwargs)
        return rescaling(output) if layer is normalization else output

    return keras.models.clone_model(model, clone_function=lambda layer: layer, call_function=call)
