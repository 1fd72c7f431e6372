"""Reaching a model's logits while it is traced."""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from robust_tcav.backends.heads import NEAR_ONE, TINY, Origin, OutputForm, choose_output, form_of, is_map, mixture_in
from robust_tcav.backends.keras.feeding import Feeder, channels_last
from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.core.messages import StudyError

RESHAPING = {"Identity", "IdentityN", "Cast", "Reshape", "Squeeze", "ExpandDims"}
SCALING = {"BiasAdd", "Add", "AddV2", "AddN", "Mul", "RealDiv"}
WEIGHING = {"MatMul", "BatchMatMulV2", "Einsum", "Conv2D", "Conv3D", "Conv2DBackpropInput", "Conv3DBackpropInputV2"}
RESIZING = {"Transpose", "ResizeBilinear", "ResizeBicubic", "ResizeNearestNeighbor"}
SQUASHING = {"Softmax": "softmax", "LogSoftmax": "softmax", "Sigmoid": "sigmoid"}


class UnclearOutputError(StudyError):
    """Only its values can tell whether it holds probabilities."""


class Logits:
    """What enters the softmax or sigmoid, whether that is a layer of its own or inside the last one."""

    def __init__(self, model: Any, feeder: Feeder, spec: NetworkSpec) -> None:
        self._model = model
        self._feeder = feeder
        self._spec = spec
        self._sample: NDArray[Any] | None = None

    def try_on(self, inputs: Any) -> None:
        self._sample = tf.function(self._scores, autograph=False, jit_compile=self._feeder.is_first or None)(
            inputs
        ).numpy()

    def of(self, inputs: Any, predicted: Any = None) -> tuple[Any, OutputForm]:
        """A segmentation takes its means over the pixels that are `predicted` as each class, by default its own."""
        logits, form = self._at_each_place(inputs)
        if not form.is_map:
            return logits[:, 0], form
        masks = _masks(logits, form) if predicted is None else predicted
        counts = tf.reduce_sum(masks, 1)
        return tf.where(counts > 0, tf.reduce_sum(logits * masks, 1) / tf.maximum(counts, 1), np.nan), form

    def predicted(self, inputs: Any) -> Any:
        return _masks(*self._at_each_place(inputs))

    def _scores(self, inputs: Any) -> Any:
        scores = _chosen_output(self._model, self._model(self._feeder(inputs), training=False), self._spec.output)
        return channels_last(scores) if self._feeder.is_first and is_map(scores.shape[1:]) else scores

    def _at_each_place(self, inputs: Any) -> tuple[Any, OutputForm]:
        """Images × places × classes."""
        scores = self._scores(inputs)
        shape = scores.shape.as_list()[1:]
        mixture = None
        last = _before(scores, RESHAPING | {"Transpose"} if is_map(shape) else RESHAPING)
        ending = SQUASHING.get(last.op.type)
        origin = _origin_of(last)
        behind = _squashings_behind(last)
        if not ending and (origin != "weighing" or None not in behind):
            if self._sample is None:
                raise UnclearOutputError
            mixture = mixture_in(self._sample, behind == {"sigmoid"})
        form = form_of(shape, inputs.shape[1:-1], ending, origin, mixture, self._spec)
        batch = tf.shape(scores)[0]
        if form.kind != "regression" and ending:
            scores = last.op.inputs[0]
            scores = channels_last(scores) if ending == "sigmoid" and self._feeder.is_first and form.is_map else scores
        logits = tf.cast(tf.reshape(scores, [batch, -1, form.units]), tf.float32)
        if form.are_probabilities:
            rest = 0 if form.kind == "softmax" else tf.math.log(tf.maximum(1 - logits, 0) + NEAR_ONE)
            logits = tf.math.log(logits + TINY) - rest
        return tf.concat([-logits, logits], 2) if form.kind == "binary" else logits, form


def _masks(logits: Any, form: OutputForm) -> Any:
    if form.kind == "sigmoids":
        return tf.cast(logits > 0, tf.float32)
    return tf.one_hot(tf.argmax(logits, 2), logits.shape[2])


def _chosen_output(model: Any, outputs: Any, asked: str | None) -> Any:
    tensors = keras.tree.flatten(outputs)
    by_number = {str(number): tensor for number, tensor in enumerate(tensors)}
    by_layer = dict(zip(getattr(model, "output_names", None) or (), tensors, strict=False))
    if type(model).__name__ == "Sequential":
        by_layer = {model.layers[-1].name: tensors[0]}
    by_name = dict(outputs) if isinstance(outputs, Mapping) else by_layer or by_number
    return choose_output(by_name, by_number | by_layer, asked)


def _origin_of(last: Any) -> Origin:
    operation = _before(last, RESHAPING | SCALING | RESIZING).op.type
    return "squashing" if operation in ("Softmax", "Sigmoid") else "weighing" if operation in WEIGHING else "other"


def _squashings_behind(last: Any) -> set[str | None]:
    """The kinds of those that it is made from, with None for any way back that first meets weights or the images."""
    kinds, waiting = set[str | None](), [last]
    for tensor in waiting:  # which grows on the way
        is_end = tensor.op.type in SQUASHING or not tensor.op.inputs or tensor.op.type in WEIGHING
        if not is_end or (tensor is last and last.op.type in WEIGHING):
            parts = (
                operand
                for operand in tensor.op.inputs
                if operand.dtype.is_floating and not operand.shape.is_fully_defined()
            )
            waiting += [part for part in parts if not any(part is seen for seen in waiting)]
        else:
            kinds.add(SQUASHING.get(tensor.op.type))
    return kinds or {None}


def _before(tensor: Any, operations: set[str]) -> Any:
    while tensor.op.type in operations or _only_drops_an_axis(tensor):
        tensor = tensor.op.inputs[0]
    return tensor


def _only_drops_an_axis(tensor: Any) -> bool:
    """As `x[:, 0]` does for one unit."""
    return bool(tensor.op.type == "StridedSlice" and tensor.op.inputs[0].shape[1:].num_elements() == 1)
