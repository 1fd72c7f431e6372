"""Reaching a model's layers while it is traced.

The model is never rebuilt from its parts. It runs as written, with a tap on each layer of interest, so nested and
subclassed models work like plain ones.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import tensorflow as tf

from robust_tcav.backends.keras import is_model
from robust_tcav.backends.keras.feeding import channels_first, channels_last


def layers_by_path(parent: Any, prefix: str = "") -> dict[str, Any]:
    # Keras has no public way to list the layers inside one that is not a model.
    children = parent.layers if is_model(parent) else parent._flatten_layers(False, False)  # noqa: SLF001
    found: dict[int, tuple[str, Any]] = {}
    for child in children:
        path = prefix + child.name
        for inner_path, layer in {path: child, **layers_by_path(child, f"{path}/")}.items():
            found.setdefault(id(layer), (inner_path, layer))
    return dict(found.values())


@contextmanager
def tapped(
    layers: Mapping[str, Any], replacement: Any = None, first: Collection[str] = ()
) -> Iterator[dict[str, list[Any]]]:
    """Collect what each layer returns on each call, in the order in which the layers finish.

    With a `replacement`, the layer returns that instead. The layers that have their channels `first` are collected
    and replaced with their channels last.
    """
    outputs: dict[str, list[Any]] = {}

    def tap(name: str, call: Callable[..., Any]) -> Callable[..., Any]:
        def tapped_call(*args: Any, **kwargs: Any) -> Any:
            output = call(*args, **kwargs)
            output = channels_last(output) if name in first else output
            if replacement is not None:
                output = tf.ensure_shape(tf.cast(replacement, output.dtype), output.shape)
            # A layer that returns its input must not share that tensor's gradient with its other consumers.
            output = tf.identity(output) if tf.is_tensor(output) else output
            outputs.setdefault(name, []).append(output)
            return channels_first(output) if name in first else output

        return tapped_call

    # Some layers, such as Keras 2's `x / 255`, keep their `call` on the instance too.
    own_calls = {name: vars(layer)["call"] for name, layer in layers.items() if "call" in vars(layer)}
    for name, layer in layers.items():
        vars(layer)["call"] = tap(name, layer.call)
    try:
        yield outputs
    finally:
        for name, layer in layers.items():
            del vars(layer)["call"]
            if name in own_calls:
                vars(layer)["call"] = own_calls[name]
