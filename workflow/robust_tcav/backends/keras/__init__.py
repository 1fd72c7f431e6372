"""Keras models, of Keras 3 or Keras 2, on TensorFlow. No other package imports those libraries."""

from typing import Any

from robust_tcav.backends.protocol import Network, Tuner
from robust_tcav.backends.spec import NetworkSpec

PACKAGES: tuple[str, ...] = ("keras", "keras_hub", "tensorflow", "tf_keras")
LIBRARIES: tuple[str, ...] = (f"{__name__}.environment", "tensorflow", "keras", f"{__name__}.network")
SUFFIX = ".keras"


def accepts(model: Any) -> bool:
    return isinstance(model, str) or is_model(model)


def load(spec: NetworkSpec, model: Any = None) -> Network:
    from robust_tcav.backends.keras.network import KerasNetwork

    return KerasNetwork(spec, model)


def tuner(network: Any, layer: str) -> Tuner:
    from robust_tcav.backends.keras.tuning import KerasTuner

    return KerasTuner(network, layer)


def is_model(value: Any) -> bool:
    """Of Keras 3 or of Keras 2, whose package is imported only for a model that needs it."""
    return any(kind.__name__ == "Model" and "keras" in kind.__module__ for kind in type(value).__mro__)
