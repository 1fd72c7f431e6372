"""Loading a saved model with the Keras that wrote it, and without running its code."""

import importlib
import json
import re
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import keras
import numpy as np
import tensorflow as tf

from robust_tcav.backends.spec import SAVED_MODEL
from robust_tcav.core.messages import StudyError
from robust_tcav.core.own_code import holds_code

CODE_CLASSES = ("Lambda", "__lambda__", "TensorFlowOpLayer", "ClassMethod", "InstanceMethod")
# Keras 3 imports only its own classes. Keras 2 would import and call whatever a file names.
KERAS_2_CLASSES = re.compile(
    r"(tf_)?keras(\.(layers|initializers|regularizers|constraints|mixed_precision))?\.[A-Z]\w*|"
    r"(tf_)?keras(\.src)?\.(engine\.functional\.Functional|layers\.core\.tf_op_layer\.(TF|Slicing)OpLambda)"
)
# Keras 2 saves `x / 255` as a layer that may name any function of TensorFlow, such as one that writes files.
ARITHMETIC = re.compile(
    r"(math|nn|linalg|image|__operators__)\.\w+|(compat\.v1\.)?(cast|clip_by_value|concat|convert_to_tensor|"
    r"expand_dims|gather|identity|pad|reshape|reverse|shape|split|squeeze|stack|tile|transpose|unstack|where)"
)
OWN_LOADER = "load it in a function of your own, and give that as source: file.py:function"


def load_model_file(path: Path, trusted: bool) -> Any:
    """A whole model, an architecture as JSON, or a SavedModel's folder."""
    version, config = _description(path)
    is_keras_2 = not version.startswith("3.")
    if not trusted and (code := next(_code_in(config, is_keras_2), None)):
        raise StudyError(holds_code(path, code))
    try:
        return _with_keras_2(path, config, trusted) if is_keras_2 else _with_keras_3(path, config, trusted)
    except (TypeError, ValueError) as error:
        if not trusted and "safe_mode=False" in str(error):
            raise StudyError(holds_code(path, "a Python lambda")) from None
        if unknown := re.search(r"(?:Could not locate \w+|Unknown [\w ]+:) '(.+?)'", str(error)):
            if path.is_dir():
                raise StudyError(holds_code(path, unknown[1])) from None
            raise StudyError(
                f"{path} uses '{unknown[1]}', which is not part of Keras. Import or define it, {OWN_LOADER}."
            ) from error
        raise


def _with_keras_2(path: Path, config: Any, trusted: bool) -> Any:
    import tf_keras  # Keras 3 fails on many of these, such as any with a depthwise layer or `x / 255`
    from tf_keras.src.saving.serialization_lib import SafeModeScope

    known = _application_layers(tf_keras) | (_usual_names(tf_keras) if trusted else {})
    with SafeModeScope(not trusted):  # for an HDF5 file, it does not pass safe_mode on
        if path.suffix.lower() != ".json" and (trusted or not path.is_dir()):
            return tf_keras.models.load_model(path, known, compile=False, safe_mode=not trusted)
        model = tf_keras.models.model_from_json(json.dumps(config), known)
    if path.is_dir():  # built anew, so that none of its stored graphs runs
        model.load_weights(path / "variables" / "variables").assert_existing_objects_matched().expect_partial()
    return model


def _with_keras_3(path: Path, config: Any, trusted: bool) -> Any:
    if trusted:  # Keras gives a saved lambda the names of this module
        vars(importlib.import_module("keras.src.utils.python_utils")).update(_usual_names(keras))
    if path.suffix.lower() == ".json":
        return keras.saving.deserialize_keras_object(config, _application_layers(keras), safe_mode=not trusted)
    return keras.saving.load_model(path, _application_layers(keras), compile=False, safe_mode=not trusted)


def _application_layers(library: Any) -> dict[str, Any]:
    """Keras does not look among them for a file's layers, such as ConvNeXt's LayerScale."""
    start = f"{library.__name__}.src.applications."
    defined = (
        value for name, module in [*sys.modules.items()] if name.startswith(start) for value in vars(module).values()
    )
    return {kind.__name__: kind for kind in defined if isinstance(kind, type) and kind.__module__.startswith(start)}


def _usual_names(library: Any) -> dict[str, Any]:
    """A lambda is saved without the imports of its script."""
    return {"tf": tf, "tensorflow": tf, "np": np, "keras": library, "K": library.backend, "ops": keras.ops}


def _description(path: Path) -> tuple[str, Any]:
    """The version of Keras that wrote it, and its architecture."""
    if path.is_dir():
        return "2", _architecture_in(path)
    if path.suffix.lower() == ".json":
        if not isinstance(config := json.loads(path.read_bytes()), dict) or "class_name" not in config:
            raise StudyError(f"{path} is not an architecture from model.to_json(). For a preset, give its folder.")
        return str(config.get("keras_version", "3.")), config
    if h5py.is_hdf5(path):
        with h5py.File(path, locking=False) as file:
            if "model_config" not in file.attrs:
                raise StudyError(
                    f"{path} holds weights alone. Give it as weights, with a source that builds the model: its "
                    "architecture as a .json file, or file.py:function."
                )
            return str(file.attrs.get("keras_version")), json.loads(file.attrs["model_config"])
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("metadata.json"))["keras_version"], json.loads(archive.read("config.json"))


def _architecture_in(folder: Path) -> Any:
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
    from tf_keras.protobuf.saved_metadata_pb2 import SavedMetadata

    if (file := folder / "keras_metadata.pb").exists():
        texts = [
            node.metadata for node in SavedMetadata.FromString(file.read_bytes()).nodes if node.node_path == "root"
        ]
    else:  # before TensorFlow 2.5
        graphs = SavedModel.FromString((folder / SAVED_MODEL).read_bytes()).meta_graphs
        texts = [node.user_object.metadata for graph in graphs for node in graph.object_graph_def.nodes[:1]]
    if not any(texts):
        raise StudyError(
            f"{folder} is a bare SavedModel, which has no layers to reach. Save the Keras model that it came from "
            "with model.save('model.keras'), and give that file."
        )
    described = json.loads(texts[0])
    return {"class_name": described["class_name"], "config": described.get("config", {})}


def _code_in(config: Any, is_keras_2: bool) -> Iterator[str]:
    if isinstance(config, dict):
        kind = config.get("class_name")
        settings = config.get("config")
        if kind in CODE_CLASSES:
            yield f"a {str(kind).strip('_')} layer"
        function = settings.get("function") if isinstance(settings, dict) and str(kind).endswith("OpLambda") else None
        if function and not ARITHMETIC.fullmatch(str(function)):
            yield f"a call of {function}"
        if is_keras_2 and config.get("module") and not KERAS_2_CLASSES.fullmatch(name := f"{config['module']}.{kind}"):
            yield f"an import of {name}"
        config = [part for key, part in config.items() if key != "compile_config"]  # which is not loaded
    for part in config if isinstance(config, list) else ():
        yield from _code_in(part, is_keras_2)
