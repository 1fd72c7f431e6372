"""Reaching a model's layers and logits while it is traced.

The model is never rebuilt from its parts. It runs as written, with a tap on each layer of interest, so nested and
subclassed models work like plain ones.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import keras
import tensorflow as tf

from robust_tcav.messages import StudyError


def layers_by_path(parent: Any, prefix: str = "") -> dict[str, Any]:
    children = parent.layers if isinstance(parent, keras.Model) else parent._flatten_layers(False, False)
    found: dict[int, tuple[str, Any]] = {}
    for child in children:
        path = prefix + child.name
        for inner_path, layer in {path: child, **layers_by_path(child, f"{path}/")}.items():
            found.setdefault(id(layer), (inner_path, layer))
    return dict(found.values())


@contextmanager
def tapped(layers: Mapping[str, Any], replacement: Any = None) -> Iterator[dict[str, list[Any]]]:
    """Collect what each layer returns on each call, in the order in which the layers finish.

    With a `replacement`, the layer returns that instead.
    """
    outputs: dict[str, list[Any]] = {}

    def tap(name: str, call: Callable[..., Any]) -> Callable[..., Any]:
        def tapped_call(*args: Any, **kwargs: Any) -> Any:
            output = call(*args, **kwargs)
            if replacement is not None:
                output = tf.ensure_shape(tf.cast(replacement, output.dtype), output.shape)
            # A layer that returns its input must not share that tensor's gradient with its other consumers.
            output = tf.identity(output) if tf.is_tensor(output) else output
            outputs.setdefault(name, []).append(output)
            return output

        return tapped_call

    for name, layer in layers.items():
        vars(layer)["call"] = tap(name, layer.call)
    try:
        yield outputs
    finally:
        for layer in layers.values():
            del vars(layer)["call"]


def logits_of(output: Any) -> Any:
    """The traced output, or what enters its softmax, whether that is a layer of its own or inside the last one."""
    outputs = keras.tree.flatten(output)
    if len(outputs) != 1:
        raise StudyError(f"the model has {len(outputs)} outputs. Give one with a single classifier head.")
    scores = tensor = outputs[0]
    while tensor.op.type in ("Identity", "Cast", "Reshape", "Squeeze"):
        tensor = tensor.op.inputs[0]
    if scores.shape.rank != 2:
        raise StudyError(
            f"the model's output has the shape {scores.shape}, not one score per class. Include its classifier head."
        )
    if tensor.op.type == "Sigmoid" or scores.shape[1] < 2:
        raise StudyError(
            "the model ends in a sigmoid or a single unit, which is not supported. Give one that ends in a softmax, "
            "or in logits, over two or more classes."
        )
    if tensor.op.type in ("Softmax", "LogSoftmax"):
        scores = tf.reshape(tensor.op.inputs[0], [-1, scores.shape[1]])
    return tf.cast(scores, tf.float32)
