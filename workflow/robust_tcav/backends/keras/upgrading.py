"""A model of Keras 2 as one of Keras 3, by way of an HDF5 file whose description is corrected."""

import json
import tempfile
from typing import Any

import h5py
import keras

# Settings of Keras 2 that do not change a prediction, and that Keras 3 refuses, by the start of a class's name.
KERNEL_KEYS = {"groups", "kernel_initializer", "kernel_regularizer", "kernel_constraint"}
DROPPED_KEYS = {"Random": {"rng_type"}, "Depthwise": KERNEL_KEYS, "Separable": KERNEL_KEYS}


def in_keras_3(model: Any) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        model.save(file := f"{folder}/model.h5", include_optimizer=False)
        with h5py.File(file, "r+") as saved:
            saved.attrs["model_config"] = json.dumps(json.loads(saved.attrs["model_config"], object_hook=_corrected))
        return keras.saving.load_model(file, compile=False)


def _corrected(keys: dict[str, Any]) -> dict[str, Any]:
    for start, dropped in DROPPED_KEYS.items():
        if str(keys.get("class_name")).startswith(start):
            keys["config"] = {key: value for key, value in keys["config"].items() if key not in dropped}
    if "output_layers" in keys:
        nested = [layer["name"] for layer in keys["layers"] if "layers" in layer["config"]]
        for layer in keys["layers"]:
            _count_calls_from_zero(layer["inbound_nodes"], nested)
    return keys


def _count_calls_from_zero(nodes: Any, nested: list[str]) -> None:
    """Keras 2 counts the building of a nested model as its first call. A reference starts with a name and a call."""
    if isinstance(nodes, list) and nodes and nodes[0] in nested:
        nodes[1] = max(0, nodes[1] - 1)
    elif isinstance(nodes, list):
        for node in nodes:
            _count_calls_from_zero(node, nested)
