"""Keras models, of Keras 3 or Keras 2, on TensorFlow. No other package imports those libraries."""

from pathlib import Path
from typing import Any

from robust_tcav.backends.protocol import Network, Tuner
from robust_tcav.backends.spec import NetworkSpec

PACKAGES: tuple[str, ...] = ("keras", "keras_hub", "tensorflow", "tf_keras")
LIBRARIES: tuple[str, ...] = (f"{__name__}.environment", "tensorflow", "keras", f"{__name__}.network")
SUFFIX = ".keras"
WEIGHTS_ALONE = ".weights.h5"


def accepts(model: Any) -> bool:
    return isinstance(model, str) or is_model(model)


def load(spec: NetworkSpec, model: Any = None) -> Network:
    from robust_tcav.backends.keras.network import KerasNetwork

    return KerasNetwork(spec, model)


def tuner(network: Any, layer: str) -> Tuner:
    from robust_tcav.backends.keras.tuning import KerasTuner

    return KerasTuner(network, layer)


def weights_suffixes(spec: NetworkSpec) -> list[str]:
    is_whole_hdf5 = not spec.weights_file and (spec.source or "").lower().endswith((".h5", ".hdf5"))
    return [".h5", WEIGHTS_ALONE] if is_whole_hdf5 else [WEIGHTS_ALONE, ".h5"]


def save_weights(original: Any, repaired: Any, spec: NetworkSpec, path: Path) -> None:
    from robust_tcav.backends.keras.rebuilding import with_weights_of
    from robust_tcav.backends.repair_mark import MARK, add_mark

    with with_weights_of(repaired.model, original.model) as model:
        if path.name.lower().endswith(WEIGHTS_ALONE):
            model.save_weights(str(path))
        else:
            model.save(str(path), include_optimizer=False)
    add_mark(path, getattr(repaired.model, MARK))


def is_model(value: Any) -> bool:
    """Of Keras 3 or of Keras 2, whose package is imported only for a model that needs it."""
    return any(kind.__name__ == "Model" and "keras" in kind.__module__ for kind in type(value).__mro__)
