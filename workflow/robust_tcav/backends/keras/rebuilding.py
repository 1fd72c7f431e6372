"""A copy of a model in plain Keras, perhaps with a projection built in after one layer."""

import json
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import keras

from robust_tcav.backends.info import erasure_name
from robust_tcav.backends.input_record import MEMBER, InputRecord
from robust_tcav.backends.keras import is_model
from robust_tcav.backends.keras.upgrading import in_keras_3
from robust_tcav.backends.projection import Projection
from robust_tcav.core.messages import StudyError, listed

# Plain load_model imports classes only from these.
OWN_PACKAGES = ("keras", "keras_hub")


def copy_of(model: Any, layer: str = "", projection: Projection | None = None) -> Any:
    """It shares nothing with the model, and is not compiled. `layer` is a path."""
    if not isinstance(model, keras.Model):
        model = in_keras_3(model)
    if not _is_graph(model):
        raise StudyError(
            f"{type(model).__name__} is a subclass of keras.Model, whose code a file cannot hold. Build the model with "
            "the Functional API."
        )
    placed: list[str] = []
    copy = _copied(model, layer, projection, placed)
    if projection and not placed:
        raise StudyError(
            f"{layer} lies inside a layer that cannot be taken apart. Use method: constrain, or another layer."
        )
    return copy


def save_plainly(model: Any, path: Path, record: InputRecord) -> None:
    model.save(path)
    with zipfile.ZipFile(path, "a") as archive:
        classes = re.findall(r'"module": ("[^"]*"|null), "class_name": "(\w+)"', archive.read("config.json").decode())
        archive.writestr(zipfile.ZipInfo(MEMBER), record.model_dump_json())
    foreign = {name for module, name in classes if str(json.loads(module)).partition(".")[0] not in OWN_PACKAGES}
    if foreign := foreign - {"Functional"} | {name for _, name in classes if name == "Lambda"}:
        raise StudyError(f"it uses {listed(sorted(foreign))}, which plain Keras cannot load. Use Keras's own layers.")


@contextmanager
def with_weights_of(copy: Any, model: Any) -> Iterator[Any]:
    """The model holds its copy's weights for a while, so that the Keras that made it can write them."""
    before = model.get_weights()
    try:
        _take_weights(copy, model)
        yield model
    finally:
        model.set_weights(before)


def _take_weights(copy: Any, model: Any) -> None:
    """Layer by layer, since the two versions of Keras order a model's weights differently."""
    for layer in model.layers:
        if is_model(layer):
            _take_weights(copy.get_layer(layer.name), layer)
        elif layer.weights:
            layer.set_weights(copy.get_layer(layer.name).get_weights())


def _is_graph(layer: Any) -> bool:
    return isinstance(layer, keras.Sequential) or (is_model(layer) and isinstance(layer, keras.Function))


def _stays_whole(model: Any, path: str) -> bool:
    """Some of KerasHub's own layers, such as ViT's, can be made only by their backbone."""
    is_own = [type(part).__module__.startswith("keras_hub.") for part in (model, *model.layers)]
    return is_own[0] and any(is_own[1:]) and path not in [layer.name for layer in model.layers]


def _copied(model: Any, path: str, projection: Projection | None, placed: list[str]) -> Any:
    pairs: list[tuple[Any, Any]] = []
    called: list[Any] = []
    names = [layer.name for layer in model.layers]

    def clone(layer: Any) -> Any:
        inner = path.removeprefix(f"{layer.name}/") if path.startswith(f"{layer.name}/") else ""
        if _is_graph(layer) and not _stays_whole(layer, inner if projection else ""):
            return _copied(layer, inner, projection, placed)
        pairs.append((layer, type(layer).from_config(layer.get_config())))
        return pairs[-1][1]

    def call(layer: Any, *args: Any, **kwargs: Any) -> Any:
        output = layer(*args, **kwargs)
        called.append(layer)
        if projection is None or layer.name != path:
            return output
        placed.append(path)
        called.append(_erasure(projection, erasure_name(path, names), output))
        return called[-1](output)

    if isinstance(model, keras.Sequential):
        image_input = model.inputs[0]
        tensor = first = keras.Input(image_input.shape[1:], dtype=image_input.dtype, name=image_input.name)
        for layer in model.layers:
            tensor = call(clone(layer), tensor)
        copy = keras.Sequential([first, *called], name=model.name)
    else:
        shell = keras.Model(model.input, model.output, name=model.name)  # without a subclass's ways, or its optimiser
        copy = keras.models.clone_model(shell, clone_function=clone, call_function=call)
    for original, fresh in pairs:
        if isinstance(fresh, keras.Layer):
            fresh.set_weights(original.get_weights())
        if isinstance(fresh, keras.layers.Normalization):
            fresh.finalize_state()  # it keeps a copy of its weights
    return copy


def _erasure(projection: Projection, name: str, like: Any) -> Any:
    """Two Dense layers and a sum."""
    places = keras.Input(like.shape[1:], dtype=like.dtype)
    keys = {"trainable": False, "dtype": like.dtype}
    read = keras.layers.Dense(projection.rank, name=f"{name}_presence", **keys)
    write = keras.layers.Dense(len(projection.centre), use_bias=False, name=f"{name}_change", **keys)
    erased = keras.layers.Add(name=f"{name}_sum", dtype=like.dtype)([places, write(read(places))])
    read.set_weights([projection.weights.T, -projection.weights @ projection.centre])
    write.set_weights([-projection.patterns])
    return keras.Model(places, erased, name=name)
