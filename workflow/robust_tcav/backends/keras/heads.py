"""Which of a model's outputs is asked about, what kind it is, and how to reach its logits while it is traced."""

from collections.abc import Mapping
from typing import Any

import keras
import tensorflow as tf

from robust_tcav.backends.info import NO_LOGITS
from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.core.messages import StudyError, listed, suggest
from robust_tcav.scores.outputs import Head

RESHAPING = {"Identity", "IdentityN", "Cast", "Reshape", "Squeeze", "ExpandDims"}
SCALING = {"BiasAdd", "Add", "AddV2", "AddN", "Mul", "RealDiv"}
WEIGHING = {"MatMul", "BatchMatMulV2", "Einsum", "Conv2D"}
SQUASHING = {"Softmax": "softmax", "LogSoftmax": "softmax", "Sigmoid": "sigmoid"}


def logits_of(model: Any, inputs: Any, spec: NetworkSpec) -> tuple[Any, Head]:
    """What enters the softmax or sigmoid, whether that is a layer of its own or inside the last one."""
    scores = _chosen_output(model, model(inputs, training=False), spec.output)
    if scores.shape.rank > 2 and scores.shape[1:].num_elements() != scores.shape[-1]:
        raise StudyError(
            f"the model's output has the shape {scores.shape}, not one score per class. Include its classifier head, "
            "as include_top=True does."
        )
    units, last = scores.shape[-1] if scores.shape.rank > 1 else 1, _before(scores, RESHAPING)
    kind = _kind_of(last, units, spec)
    if kind != "regression" and last.op.type in SQUASHING:
        scores = last.op.inputs[0]
    logits = tf.cast(tf.reshape(scores, [-1, units]), tf.float32)
    if kind != "sigmoid":
        return logits, "softmax" if kind == "softmax" else "regression"
    return (tf.concat([-logits, logits], 1), "binary") if units == 1 else (logits, "sigmoids")


def _chosen_output(model: Any, outputs: Any, asked: str | None) -> Any:
    tensors = keras.tree.flatten(outputs)
    by_number = {str(number): tensor for number, tensor in enumerate(tensors)}
    by_layer = dict(zip(getattr(model, "output_names", None) or (), tensors, strict=False))
    if type(model).__name__ == "Sequential":
        by_layer = {model.layers[-1].name: tensors[0]}
    by_name = dict(outputs) if isinstance(outputs, Mapping) else by_layer or by_number
    if asked is None and len(tensors) > 1:
        raise StudyError(
            f"the model has {len(tensors)} outputs: {listed(list(by_name))}. Choose one, as in output: "
            f"{next(iter(by_name))}."
        )
    if (tensor := (by_number | by_layer | by_name).get(asked or "0")) is None:
        raise StudyError(f"unknown output '{asked}'. {suggest(str(asked), by_name)}")
    return tensor


def _kind_of(last: Any, units: int, spec: NetworkSpec) -> str:
    shown = SQUASHING.get(last.op.type)
    if shown and spec.head not in (None, shown, "regression"):
        raise StudyError(f"the study says head: {spec.head}, but the model ends in a {shown}. Remove head.")
    if kind := spec.head or shown:
        if (kind, units) == ("softmax", 1):
            raise StudyError("a softmax over one unit is always 1. One unit for two classes needs a sigmoid.")
        return kind
    if units == 1 and spec.output is not None:
        return "regression"
    if units == 1:
        raise StudyError(
            "the model ends in one unit with no sigmoid. Give head: sigmoid if that is the logit of label 1, or "
            "head: regression if it is a number to predict."
        )
    origin = _before(last, RESHAPING | SCALING).op.type
    if origin in SQUASHING:
        raise StudyError(NO_LOGITS)
    if origin not in WEIGHING:
        raise StudyError(
            f"the model seems to have no classifier head: its {units} outputs do not come straight from a Dense "
            "layer. Include the head, as include_top=True does. If they are logits or numbers to predict, say so with "
            "head: softmax, sigmoid or regression."
        )
    return "softmax"


def _before(tensor: Any, operations: set[str]) -> Any:
    while tensor.op.type in operations or _only_drops_an_axis(tensor):
        tensor = tensor.op.inputs[0]
    return tensor


def _only_drops_an_axis(tensor: Any) -> bool:
    """As `x[:, 0]` does for one unit."""
    return bool(tensor.op.type == "StridedSlice" and tensor.op.inputs[0].shape[1:].num_elements() == 1)
