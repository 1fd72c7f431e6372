"""The `Tuner` protocol for Keras. It trains a copy of the model, with each pass compiled once."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from robust_tcav.backends.info import ERASED
from robust_tcav.backends.input_record import InputRecord
from robust_tcav.backends.keras.network import KerasNetwork
from robust_tcav.backends.keras.rebuilding import copy_of, save_plainly
from robust_tcav.backends.keras.taps import layers_by_path
from robust_tcav.backends.projection import Projection
from robust_tcav.core.blocks import Values

DECAYS, EPSILON = (0.9, 0.999), 1e-8  # PyTorch's defaults for Adam


class KerasTuner:
    def __init__(self, network: KerasNetwork, layer: str) -> None:
        self._copy = network.copy()
        self._layer = layer
        before, every = self._copy.weights_behind(layer)
        self._weights = [weight for weight in _learnable(self._copy.model) if id(weight.handle) in every - before]
        self._moments = [[tf.Variable(tf.zeros_like(weight)) for _ in DECAYS] for weight in self._weights]
        self._rates = tf.Variable(tf.zeros(len(self._weights)))
        self._steps = tf.Variable(0.0)

    def weights(self) -> list[Values]:
        return [weight.numpy() for weight in self._weights]

    def start(self, weights: Sequence[Values], rates: Sequence[float]) -> None:
        for weight, values, moments in zip(self._weights, weights, self._moments, strict=True):
            weight.assign(values)
            for moment in moments:
                moment.assign(tf.zeros_like(weight))
        self._full_rates = np.array(rates, np.float32)
        self._steps.assign(0)

    def step(self, activations: Values, inputs: Values, loss_gradient: Callable[[Values], Values], pace: float) -> None:
        def forward_and_back(activations: Any, inputs: Any) -> None:
            logits = self._copy.continued(self._layer, activations, inputs)
            upstream = tf.numpy_function(lambda values: self._loss_gradient(values), [logits], tf.float32)
            gradients = tf.gradients(logits, self._weights, tf.reshape(upstream, tf.shape(logits)))
            steps = self._steps.assign_add(1)
            for number, (weight, gradient) in enumerate(zip(self._weights, gradients, strict=True)):
                if gradient is not None:
                    self._update(number, weight, tf.convert_to_tensor(gradient), steps)

        self._rates.assign(pace * self._full_rates)
        self._loss_gradient = loss_gradient  # which the compiled step looks up on each call
        self._copy.compiled("step", forward_and_back, activations, inputs)

    def _update(self, number: int, weight: Any, gradient: Any, steps: Any) -> None:
        """Keras's own Adam has one rate for all weights."""
        first, second = DECAYS
        values = {"beta1_power": first**steps, "beta2_power": second**steps, "beta1": first, "beta2": second}
        values |= {"lr": self._rates[number], "epsilon": EPSILON}
        mean, square = (moment.handle for moment in self._moments[number])
        keys = {key: tf.cast(value, weight.dtype) for key, value in values.items()}
        tf.raw_ops.ResourceApplyAdam(var=weight.handle, m=mean, v=square, grad=gradient, **keys)

    def logits(self, activations: Values, inputs: Values) -> Values:
        return self._copy.continue_from(self._layer, activations, inputs)

    def save(self, path: Path, projection: Projection | None, record: InputRecord) -> None:
        save_plainly(copy_of(self._copy.model, self._copy.path_of(self._layer), projection), path, record)


def _learnable(model: Any) -> list[Any]:
    """Also those of frozen layers, but not running statistics or an earlier repair's projection."""
    layers: dict[str, Any] = {"": model} | layers_by_path(model)
    flags = [(layer, layer.trainable) for layer in layers.values()]
    model.trainable = True
    for layer in (layer for layer in layers.values() if isinstance(layer, keras.Model) and layer.name.endswith(ERASED)):
        layer.trainable = False
    weights = [
        trainable_weight.value
        for trainable_weight in model.trainable_weights
        if np.issubdtype(trainable_weight.dtype, np.floating)
    ]
    for layer, flag in flags:  # from the outside in, since a layer passes its flag on
        layer.trainable = flag
    return weights
