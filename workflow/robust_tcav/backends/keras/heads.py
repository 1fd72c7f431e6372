"""Reaching a model's logits while it is traced."""

from collections.abc import Mapping
from typing import Any

import keras
import tensorflow as tf

from robust_tcav.backends.heads import Origin, choose_output, head_of, units_of
from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.scores.outputs import Head

RESHAPING = {"Identity", "IdentityN", "Cast", "Reshape", "Squeeze", "ExpandDims"}
SCALING = {"BiasAdd", "Add", "AddV2", "AddN", "Mul", "RealDiv"}
WEIGHING = {"MatMul", "BatchMatMulV2", "Einsum", "Conv2D"}
SQUASHING = {"Softmax": "softmax", "LogSoftmax": "softmax", "Sigmoid": "sigmoid"}


def logits_of(model: Any, inputs: Any, spec: NetworkSpec) -> tuple[Any, Head]:
    """What enters the softmax or sigmoid, whether that is a layer of its own or inside the last one."""
    scores = _chosen_output(model, model(inputs, training=False), spec.output)
    units, last = units_of(scores.shape.as_list()[1:]), _before(scores, RESHAPING)
    head = head_of(SQUASHING.get(last.op.type), _origin_of(last), units, spec)
    if head != "regression" and last.op.type in SQUASHING:
        scores = last.op.inputs[0]
    logits = tf.cast(tf.reshape(scores, [-1, units]), tf.float32)
    return tf.concat([-logits, logits], 1) if head == "binary" else logits, head


def _chosen_output(model: Any, outputs: Any, asked: str | None) -> Any:
    tensors = keras.tree.flatten(outputs)
    by_number = {str(number): tensor for number, tensor in enumerate(tensors)}
    by_layer = dict(zip(getattr(model, "output_names", None) or (), tensors, strict=False))
    if type(model).__name__ == "Sequential":
        by_layer = {model.layers[-1].name: tensors[0]}
    by_name = dict(outputs) if isinstance(outputs, Mapping) else by_layer or by_number
    return choose_output(by_name, by_number | by_layer, asked)


def _origin_of(last: Any) -> Origin:
    operation = _before(last, RESHAPING | SCALING).op.type
    return "squashing" if operation in SQUASHING else "weighing" if operation in WEIGHING else "other"


def _before(tensor: Any, operations: set[str]) -> Any:
    while tensor.op.type in operations or _only_drops_an_axis(tensor):
        tensor = tensor.op.inputs[0]
    return tensor


def _only_drops_an_axis(tensor: Any) -> bool:
    """As `x[:, 0]` does for one unit."""
    return bool(tensor.op.type == "StridedSlice" and tensor.op.inputs[0].shape[1:].num_elements() == 1)
