"""Which layers a model has, which of them TCAV can use, and which to suggest."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from robust_tcav.backends.heads import OutputForm
from robust_tcav.backends.info import NO_GRADIENT, SUGGESTED_DEPTHS, LayerInfo, reaching_last_stage
from robust_tcav.backends.keras.taps import layers_by_path, tapped
from robust_tcav.backends.protocol import Structure
from robust_tcav.core.messages import StudyError, cause_of

# A block is not over until these have run.
FINISHING_LAYERS = ("Activation", "ReLU", "LeakyReLU", "BatchNormalization")


def survey(
    model: Any, forward: Callable[[Any], tuple[Any, OutputForm]], input_spec: Any, is_first: bool
) -> tuple[Structure, set[str]]:
    """With the names of the layers that have their channels first. `is_first` says whether the input has."""
    layers = layers_by_path(model)
    traced: dict[str, Any] = {}

    def trace(pixels: Any) -> None:
        with tapped(layers) as outputs:
            logits, form = forward(pixels)
        traced.update(pixels=pixels, logits=logits, form=form, outputs=outputs)

    try:
        tf.function(trace, autograph=False).get_concrete_function(input_spec)
    except StudyError:
        raise
    except Exception as error:  # it may be the user's own code
        raise StudyError(
            f"the model does not run on a batch of the shape {input_spec.shape} ({cause_of(error)}). It must run "
            "inside tf.function, as it does for model.predict."
        ) from error
    _refuse_randomness(traced["logits"])
    on_path, bottlenecks = _data_flow(traced["pixels"], traced["logits"])
    repeats = Counter(layers[path].name for path in traced["outputs"])
    infos = []
    block_ends = []
    first = set()
    # Otherwise a Permute only mixes tokens, or the like.
    has_any_first = is_first or any(
        getattr(layer, "data_format", None) == "channels_first" for layer in layers.values()
    )
    for position, (path, calls) in enumerate(traced["outputs"].items()):
        output = calls[0]
        own_name = layers[path].name
        unusable = _why_unusable(calls, on_path)
        shape = [] if unusable else [size or -1 for size in output.shape[1:]]
        infos.append(LayerInfo(name=own_name if repeats[own_name] == 1 else path, path=path, shape=shape))
        infos[-1].unusable = unusable
        if has_any_first and (is_first := _leaves_channels_first(layers[path], is_first)) and len(shape) > 1:
            infos[-1].shape = [*shape[1:], shape[0]]
            first.add(infos[-1].name)
        if not unusable and output.name in bottlenecks:
            block_ends.append(position)
    _suggest(infos, block_ends, [layers[info.path] for info in infos])
    rescalings = [layers[path] for path in traced["outputs"] if type(layers[path]).__name__ == "Rescaling"]
    rescales = any(np.max(np.abs(layer.scale)) < 0.02 for layer in rescalings)
    form = traced["form"]
    class_count = int(traced["logits"].shape[1])
    structure = Structure(
        infos,
        class_count,
        form.head,
        rescales,
        is_transposed=bool(first),
        head_is_assumed=form.is_assumed,
        head_is_claimed=form.is_claimed,
        are_probabilities=form.are_probabilities,
        layer_types={type(layer) for layer in (model, *layers.values())},
    )
    return structure, first


def _leaves_channels_first(layer: Any, was_first: bool) -> bool:
    if (kind := type(layer).__name__) == "Permute":
        return bool(layer.dims[0] == (1 if was_first else len(layer.dims)))
    if hasattr(layer, "data_format"):
        return bool(layer.data_format == "channels_first")
    return was_first and kind not in ("Reshape", "Dense")


def _refuse_randomness(logits: Any) -> None:
    """Keras turns dropout and augmentation off, unless the model's own code overrules it."""
    if random := sorted(operation.name for operation in operations_behind(logits) if "Random" in operation.type):
        raise StudyError(
            f"the model is random even when it only predicts, at {random[0]}. Give one that does not force "
            "training=True there."
        )


def operations_behind(last: Any) -> set[Any]:
    """Those that a traced tensor depends on."""
    needed = {last.op}
    for operation in reversed(last.graph.get_operations()):
        if operation in needed:
            needed.update(tensor.op for tensor in operation.inputs)
    return needed


def _why_unusable(calls: list[Any], on_path: set[str]) -> str | None:
    if len(calls) > 1:
        return "runs more than once, so it has no single activation"
    if not tf.is_tensor(calls[0]):
        return "returns several tensors"
    if calls[0].name not in on_path:
        return NO_GRADIENT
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
        if operation.type != "StopGradient" and any(tensor.name in last_use for tensor in operation.outputs):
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
        and not (position + 1 in block_ends and type(layers[position + 1]).__name__ in FINISHING_LAYERS)
    ]
    candidates = [position for position in finished if len(infos[position].shape) > 1] or finished
    if not candidates:
        return
    chosen = [int(np.abs(np.array(candidates) - depth * len(infos)).argmin()) for depth in SUGGESTED_DEPTHS]
    blocks = [infos[position] for position in candidates]
    if len(blocks) > 1 and blocks[-2].path.startswith(f"{blocks[-1].path}/"):
        blocks.pop()  # a backbone's output is that of its last block
    for place in reaching_last_stage(chosen, [block.shape for block in blocks]):
        infos[candidates[place]].suggested = True
