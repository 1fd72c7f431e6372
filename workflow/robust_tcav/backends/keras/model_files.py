"""Loading a saved model with the Keras that wrote it, and without running its code."""

import json
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import keras

from robust_tcav.backends.own_code import holds_code
from robust_tcav.core.messages import StudyError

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
    version, config = _description(path)
    is_keras_2 = not version.startswith("3.")
    if not trusted and (code := next(_code_in(config, is_keras_2), None)):
        raise StudyError(holds_code(path, code))
    try:
        if is_keras_2:
            import tf_keras  # Keras 3 fails on many of these, such as any with a depthwise layer or `x / 255`
            from tf_keras.src.saving.serialization_lib import SafeModeScope

            with SafeModeScope(not trusted):  # for an HDF5 file, it does not pass safe_mode on
                return tf_keras.models.load_model(path, compile=False, safe_mode=not trusted)
        return keras.saving.load_model(path, compile=False, safe_mode=not trusted)
    except (TypeError, ValueError) as error:
        if not trusted and "safe_mode=False" in str(error):
            raise StudyError(holds_code(path, "a Python lambda")) from None
        if unknown := re.search(r"(?:Could not locate \w+|Unknown [\w ]+:) '(.+?)'", str(error)):
            raise StudyError(
                f"{path} uses '{unknown[1]}', which is not part of Keras. Import or define it, {OWN_LOADER}."
            ) from error
        raise


def refuse_saved_model(folder: Path) -> None:
    folder = folder.parent if folder.suffix == ".pb" else folder
    if (folder / "keras_metadata.pb").exists():
        raise StudyError(
            f"{folder} is a SavedModel of Keras 2. Convert it with tf_keras.models.load_model(FOLDER).save('model.h5')"
            ", and give that file."
        )
    if (folder / "saved_model.pb").exists():
        raise StudyError(
            f"{folder} is a bare SavedModel, which has no layers to reach. Save the Keras model that it came from "
            "with model.save('model.keras'), and give that file."
        )


def _description(path: Path) -> tuple[str, Any]:
    """The version of Keras that wrote it, and its architecture."""
    if h5py.is_hdf5(path):
        with h5py.File(path, locking=False) as file:
            if "model_config" not in file.attrs:
                raise StudyError(
                    f"{path} holds weights alone. Give it as weights, with a source that builds the model "
                    "(file.py:function), or save the whole model with model.save('model.keras')."
                )
            return str(file.attrs.get("keras_version")), json.loads(file.attrs["model_config"])
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("metadata.json"))["keras_version"], json.loads(archive.read("config.json"))


def _code_in(config: Any, is_keras_2: bool) -> Iterator[str]:
    if isinstance(config, dict):
        kind, settings = config.get("class_name"), config.get("config")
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
