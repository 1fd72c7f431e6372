"""Which layers a model has, which of them TCAV can use, and which to suggest."""

from collections import Counter
from typing import Any

import keras
import tensorflow as tf

from robust_tcav.models.card import LayerInfo
from robust_tcav.network.taps import layers_by_path, logits_of, tapped

SUGGESTED_DEPTHS = (0.4, 0.6, 0.8)
# A block is not over until these have run.
FINISHING_LAYERS = (keras.layers.Activation, keras.layers.ReLU, keras.layers.LeakyReLU, keras.layers.BatchNormalization)


def survey(model: Any, input_spec: Any) -> tuple[list[LayerInfo], int]:
    """The layers in the order in which they finish, and the number of classes."""
    layers = layers_by_path(model)
    traced: dict[str, Any] = {}

    def trace(pixels: Any) -> None:
        with tapped(layers) as outputs:
            traced.update(pixels=pixels, logits=logits_of(model(pixels, training=False)), outputs=outputs)

    tf.function(trace, autograph=False).get_concrete_function(input_spec)
    on_path, bottlenecks = _data_flow(traced["pixels"], traced["logits"])
    repeats = Counter(layers[path].name for path in traced["outputs"])
    infos, block_ends = [], []
    for position, (path, calls) in enumerate(traced["outputs"].items()):
        output, own_name = calls[0], layers[path].name
        unusable = _why_unusable(calls, on_path)
        shape = [] if unusable else [size or -1 for size in output.shape[1:]]
        infos.append(LayerInfo(name=own_name if repeats[own_name] == 1 else path, path=path, shape=shape))
        infos[-1].unusable = unusable
        if not unusable and output.name in bottlenecks:
            block_ends.append(position)
    _suggest(infos, block_ends, [layers[info.path] for info in infos])
    return infos, int(traced["logits"].shape[1])


def _why_unusable(calls: list[Any], on_path: set[str]) -> str | None:
    if len(calls) > 1:
        return "runs more than once, so it has no single activation"
    if not tf.is_tensor(calls[0]):
        return "returns several tensors"
    if calls[0].name not in on_path:
        return "does not lie between the input and the logits"
    return None


def _data_flow(pixels: Any, logits: Any) -> tuple[set[str], set[str]]:
    """The names of the tensors between input and logits, and of those that no skip connection bypasses."""
    operations = pixels.graph.get_operations()  # each comes after its inputs
    from_input = {pixels.name}
    for operation in operations:
        if any(tensor.name in from_input for tensor in operation.inputs):
            from_input.update(tensor.name for tensor in operation.outputs if tensor.dtype.is_floating)
    last_use = {logits.name: len(operations)}
    for position, operation in reversed(list(enumerate(operations))):
        if any(tensor.name in last_use for tensor in operation.outputs):
            for tensor in operation.inputs:
                if tensor.name in from_input:
                    last_use.setdefault(tensor.name, position)
    bottlenecks, needed_until = set(), 0
    for position, operation in enumerate(operations):
        for name in (tensor.name for tensor in operation.outputs if tensor.name in last_use):
            if needed_until <= position:
                bottlenecks.add(name)
            needed_until = max(needed_until, last_use[name])
    return set(last_use), bottlenecks


def _suggest(infos: list[LayerInfo], block_ends: list[int], layers: list[Any]) -> None:
    first_trained = next((position for position, layer in enumerate(layers) if layer.weights), 0)
    finished = [
        position
        for position in block_ends
        if first_trained <= position < len(layers) - 1
        and not (position + 1 in block_ends and isinstance(layers[position + 1], FINISHING_LAYERS))
    ]
    candidates = [position for position in finished if len(infos[position].shape) > 1] or finished
    for depth in SUGGESTED_DEPTHS if candidates else ():
        distances = {position: abs(position - depth * len(infos)) for position in candidates}
        infos[min(distances, key=distances.__getitem__)].suggested = True
