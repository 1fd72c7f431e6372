"""Guided backpropagation, for a graph's `gradient_override_map`."""

from typing import Any

import tensorflow as tf

GUIDED = {"Relu": "GuidedRelu", "Relu6": "GuidedRelu6"}


@tf.RegisterGradient("GuidedRelu")  # type: ignore[untyped-decorator]
def _guided_relu(operation: Any, upstream: Any) -> Any:
    return tf.raw_ops.ReluGrad(gradients=tf.nn.relu(upstream), features=operation.inputs[0])


@tf.RegisterGradient("GuidedRelu6")  # type: ignore[untyped-decorator]
def _guided_relu6(operation: Any, upstream: Any) -> Any:
    return tf.raw_ops.Relu6Grad(gradients=tf.nn.relu(upstream), features=operation.inputs[0])
