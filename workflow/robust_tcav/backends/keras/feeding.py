"""From a batch with its channels last to the inputs that a Keras model takes."""

import math
from typing import Any

import keras
import tensorflow as tf

from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.core.messages import StudyError, counted
from robust_tcav.images.further_inputs import sources_of


def channels_last(tensor: Any) -> Any:
    return tf.transpose(tensor, [0, *range(2, tensor.shape.rank), 1])


def channels_first(tensor: Any) -> Any:
    return tf.transpose(tensor, [0, tensor.shape.rank - 1, *range(1, tensor.shape.rank - 1)])


class Feeder:
    def __init__(self, model: Any, layers: list[Any], spec: NetworkSpec) -> None:
        self._model = model
        self._sources = sources_of(spec.inputs)
        tensors = getattr(model, "inputs", None) or ()  # a subclassed model declares none
        names = getattr(model, "input_names", None) or [tensor.name for tensor in tensors]
        self._inputs = dict(zip(names, tensors, strict=False))
        image = spec.check_inputs([*self._inputs], [*self._inputs] or ["image"])
        shape = tuple(self._inputs[image].shape[1:]) if tensors else (None, None, 3)
        self.is_first = len(shape) > 1 and _has_channels_first(shape, layers)
        self.shape = (*shape[1:], shape[0]) if self.is_first else shape
        if not 1 <= len(shape) <= 4 or self.shape[-1] is None:
            raise StudyError(
                f"the model's input has the shape {shape}. It must have up to three sides and a known number of "
                "channels."
            )
        for name, values in self._sources.items():
            if (count := math.prod(size or 1 for size in self._inputs[name].shape[1:])) != len(values):
                raise StudyError(f"inputs.{name}: the model takes {counted(count, 'value')} there. List so many.")

    def __call__(self, batch: Any) -> Any:
        """A batch without its columns gets zeros for them, so that a survey follows the image alone."""
        has_cells = batch.shape[-1] > self.shape[-1]
        image = batch[..., : self.shape[-1]] if has_cells else batch
        image = channels_first(image) if self.is_first else image
        if not self._sources:
            return image
        count = tf.shape(batch)[0]
        cells = tf.stop_gradient(tf.reshape(batch, [count, -1, batch.shape[-1]])[:, 0])

        def filled(name: str, like: Any) -> Any:
            values = [
                tf.fill([count], value)
                if isinstance(value, float)
                else cells[:, value]
                if has_cells
                else tf.zeros([count])
                for value in self._sources[name]
            ]
            return tf.cast(tf.reshape(tf.stack(values, 1), [-1, *(size or 1 for size in like.shape[1:])]), like.dtype)

        inputs = [filled(name, like) if name in self._sources else image for name, like in self._inputs.items()]
        return keras.tree.pack_sequence_as(self._model.input, inputs)


def _has_channels_first(shape: tuple[int | None, ...], layers: list[Any]) -> bool:
    """By the first convolution, since a Permute may come before it."""
    convolutions = (layer for layer in layers if hasattr(layer, "kernel_size") and hasattr(layer, "data_format"))
    if not (
        first := next(
            (
                convolution
                for convolution in convolutions
                if convolution.weights and len(convolution.weights[0].shape) > 2
            ),
            None,
        )
    ):
        return False
    channels = first.weights[0].shape[-2] * (getattr(first, "groups", None) or 1)
    is_declared = bool(first.data_format == "channels_first")
    if (shape[0] == channels) == (shape[-1] == channels):
        return is_declared
    ends_in_colours = shape[-1] in (1, 3) and shape[0] not in (1, 3)
    return bool(shape[0] == channels) and (is_declared or not ends_in_colours)
