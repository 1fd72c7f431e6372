"""Going on from changed activations, and gradients that reach back to the pixels."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from robust_tcav.models.outputs import Target
from robust_tcav.network.probe import Network, Values
from robust_tcav.network.taps import tapped

GUIDED = {"Relu": "GuidedRelu", "Relu6": "GuidedRelu6"}


@tf.RegisterGradient("GuidedRelu")  # type: ignore[untyped-decorator]
def _guided_relu(operation: Any, upstream: Any) -> Any:
    return tf.raw_ops.ReluGrad(gradients=tf.nn.relu(upstream), features=operation.inputs[0])


@tf.RegisterGradient("GuidedRelu6")  # type: ignore[untyped-decorator]
def _guided_relu6(operation: Any, upstream: Any) -> Any:
    return tf.raw_ops.Relu6Grad(gradients=tf.nn.relu(upstream), features=operation.inputs[0])


class Interventions:
    """`inputs` are always a batch of preprocessed photos."""

    def __init__(self, network: Network) -> None:
        self._network, self.preprocess = network, network.preprocess
        self.head = network.card.head
        self._compiled: dict[Any, Any] = {}

    def continue_from(self, layer: str, activations: Values, inputs: Values) -> Values:
        """The logits when the layer gives these flattened activations.

        A skip connection that bypasses the layer still carries what `inputs` give it, just as it does for the
        gradient. Where there is none, TensorFlow prunes all that comes before the layer.
        """
        [shape] = [info.shape for info in self._network.card.layers if info.name == layer]

        def rest(inputs: Any, activations: Any) -> Any:
            replacement = tf.reshape(activations, [tf.shape(activations)[0], *shape])
            with tapped(self._network.layers_named([layer]), replacement):
                return self._network.logits(inputs)

        logits: Values = self._call(("rest", layer), rest, inputs, activations)
        return logits

    def layer_slopes(self, inputs: Values, directions: Mapping[str, Values]) -> tuple[Values, Values]:
        """For each photo, the sum over the layers of activations · its direction, and that sum's gradient."""

        def forward_and_back(inputs: Any, *vectors: Any) -> Any:
            with tapped(self._network.layers_named(list(directions))) as outputs:
                self._network.logits(inputs)
            total = tf.add_n(
                [
                    tf.reduce_sum(tf.reshape(tf.cast(outputs[layer][0], tf.float32), tf.shape(vector)) * vector, 1)
                    for layer, vector in zip(directions, vectors, strict=True)
                ]
            )
            return total, tf.gradients(total, inputs, unconnected_gradients="zero")[0]

        total, gradients = self._call(("layers", *directions), forward_and_back, inputs, *directions.values())
        return total, gradients

    def class_slopes(self, inputs: Values, label: int, target: Target, guided: bool = False) -> tuple[Values, Values]:
        """The logits, and the gradient of one class's target. Guided, a ReLU passes back only positive slopes."""

        def forward_and_back(inputs: Any, labels: Any) -> Any:
            with inputs.graph.gradient_override_map(GUIDED if guided else {}):
                logits = self._network.logits(inputs)
            slopes = self._network.target_slopes(logits, labels, target)
            return logits, tf.gradients(logits, inputs, slopes, unconnected_gradients="zero")[0]

        labels = np.full(len(inputs), label, np.int32)
        logits, gradients = self._call(("class", target, guided), forward_and_back, inputs, labels)
        return logits, gradients

    def has_relu(self) -> bool:
        traced = tf.function(self._network.logits, autograph=False).get_concrete_function(self._network.input_spec)
        return any(operation.type in GUIDED for operation in traced.graph.get_operations())

    def _call(self, key: Any, function: Callable[..., Any], *batches: Any) -> Any:
        if key not in self._compiled:
            signature = [tf.TensorSpec([None, *batch.shape[1:]], batch.dtype) for batch in batches]
            self._compiled[key] = tf.function(function, input_signature=signature, autograph=False)
        return tf.nest.map_structure(lambda tensor: tensor.numpy(), self._compiled[key](*batches))
