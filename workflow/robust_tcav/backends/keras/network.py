"""A Keras model behind the `Network` protocol, which documents its methods. Each pass is compiled once."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any

import robust_tcav.backends.keras.environment  # noqa: F401  # isort: skip
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from robust_tcav.backends.keras.applications import named_scaling
from robust_tcav.backends.keras.feeding import Feeder
from robust_tcav.backends.keras.gradients import GUIDED
from robust_tcav.backends.keras.heads import Logits, UnclearOutputError
from robust_tcav.backends.keras.rebuilding import copy_of
from robust_tcav.backends.keras.sources import defaults_of, load_model
from robust_tcav.backends.keras.survey import operations_behind, survey
from robust_tcav.backends.keras.taps import layers_by_path, tapped
from robust_tcav.backends.outputs import Target
from robust_tcav.backends.protocol import Pass, Structure
from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.core.blocks import Values
from robust_tcav.core.messages import StudyError

PARTS = 4


class KerasNetwork:
    def __init__(self, spec: NetworkSpec, model: Any = None) -> None:
        self._spec = spec
        self._gpus = len(tf.config.list_physical_devices("GPU"))
        with tf.device(self._device() if self._gpus else "/CPU:0"):
            self.model, self.defaults = load_model(spec) if model is None else (model, defaults_of(model))
        spec = spec.model_copy(update={"head": spec.head or self.defaults.head})
        if spec.named_preprocess:
            self.defaults = replace(self.defaults, scaling=named_scaling(spec.named_preprocess), has_preprocessor=False)
        self.name: str = self.model.name
        self._feeder = Feeder(self.model, [*layers_by_path(self.model).values()], spec)
        self.input_shape = self._feeder.shape
        self._ending = Logits(self.model, self._feeder, spec)
        self.versions = {"tensorflow": tf.__version__} | {name: version(name) for name in ("keras", "keras-hub")}
        self._compiled: dict[Any, Any] = {}

    def uses_gpu(self) -> bool:
        return "GPU" in self._device()

    def survey(self, input_shape: Sequence[int]) -> Structure:
        self._input_spec = tf.TensorSpec([None, *input_shape], tf.float32)
        surveyed = partial(survey, self.model, self._ending.of, self._input_spec, self._feeder.is_first)
        try:
            self._structure, self._first = surveyed()
        except UnclearOutputError:
            self._ending.try_on(np.random.default_rng(0).random((2, *input_shape), np.float32))
            self._structure, self._first = surveyed()
        return self._structure

    def weights(self) -> Iterator[NDArray[Any]]:
        return (weight.numpy() for weight in self.model.weights)

    def run(
        self, inputs: Values, layers: Sequence[str], labels: NDArray[np.int32], target: Target, to_the_end: bool
    ) -> Pass:
        def forward_and_back(inputs: Any, labels: Any) -> Any:
            with self._tapped(layers) as outputs:
                logits = self._logits(inputs)
            activations = [outputs[name][0] for name in layers]
            gradients = []
            for column in range(labels.shape[1]):
                found = tf.gradients(logits, activations, self._target_gradient(logits, labels[:, column], target))
                if cut_off := [name for name, gradient in zip(layers, found, strict=True) if gradient is None]:
                    raise StudyError(f"No gradient reaches the layer '{cut_off[0]}'. Choose a later one.")
                gradients.append(_by_layer(layers, found))
            return _by_layer(layers, activations), gradients, logits if to_the_end else None

        key = ("run", tuple(layers), labels.shape[1], target, to_the_end)
        return Pass(*self._by_photo(key, forward_and_back, inputs, labels))

    def continue_from(self, layer: str, activations: Values, inputs: Values) -> Values:
        logits: Values = self._by_photo(("rest", layer), partial(self.continued, layer), activations, inputs)
        return logits

    def continued(self, layer: str, activations: Any, inputs: Any) -> Any:
        """While tracing. Unless a skip connection bypasses the layer, TensorFlow prunes all that comes before it."""
        [shape] = [info.shape for info in self._structure.layers if info.name == layer]
        predicted = self._ending.predicted(inputs) if self._structure.head == "segmentation" else None
        with self._tapped([layer], tf.reshape(activations, [tf.shape(activations)[0], *shape])):
            return self._ending.of(inputs, predicted)[0]

    def copy(self) -> "KerasNetwork":
        if self._first:
            raise StudyError("its layers have their channels first. Build it with its channels last.")
        with tf.device(self._device()):
            copy = KerasNetwork(self._spec, copy_of(self.model))
            copy.survey(self._input_spec.shape[1:])
            return copy

    def path_of(self, layer: str) -> str:
        return next(info.path for info in self._structure.layers if info.name == layer)

    def weights_behind(self, layer: str) -> list[set[int]]:
        """The ids of the handles of the weights that the layer depends on, and of those that the logits do."""
        found = []

        def trace(inputs: Any) -> None:
            with self._tapped([layer]) as outputs:
                logits = self._logits(inputs)
            for operations in map(operations_behind, (outputs[layer][0], logits)):
                found.append({id(handle) for handle, inside in logits.graph.captures if inside.op in operations})

        tf.function(trace, autograph=False).get_concrete_function(self._input_spec)
        return found

    def layer_gradients(self, inputs: Values, directions: Mapping[str, Values]) -> tuple[Values, Values]:
        def forward_and_back(inputs: Any, *vectors: Any) -> Any:
            with self._tapped(list(directions)) as outputs:
                self._logits(inputs)
            found = (tf.cast(outputs[layer][0], tf.float32) for layer in directions)
            flat = [tf.reshape(values, [tf.shape(inputs)[0], -1]) for values in found]
            total = tf.add_n([tf.reduce_sum(values * vector, 1) for values, vector in zip(flat, vectors, strict=True)])
            return total, tf.gradients(total, inputs, unconnected_gradients="zero")[0]

        total, gradients = self.compiled(("layers", *directions), forward_and_back, inputs, *directions.values())
        return total, gradients

    def class_gradients(self, inputs: Values, label: int, target: Target, guided: bool) -> tuple[Values, Values]:
        def forward_and_back(inputs: Any, labels: Any) -> Any:
            with inputs.graph.gradient_override_map(GUIDED if guided else {}):
                logits = self._logits(inputs)
            upstream = self._target_gradient(logits, labels, target)
            return logits, tf.gradients(logits, inputs, upstream, unconnected_gradients="zero")[0]

        labels = np.full(len(inputs), label, np.int32)
        logits, gradients = self.compiled(("class", target, guided), forward_and_back, inputs, labels)
        return logits, gradients

    def has_relu(self) -> bool:
        traced = tf.function(self._logits, autograph=False).get_concrete_function(self._input_spec)
        return any(operation.type in GUIDED for operation in traced.graph.get_operations())

    def _logits(self, inputs: Any) -> Any:
        return self._ending.of(inputs)[0]

    def _target_gradient(self, logits: Any, labels: Any, target: Target) -> Any:
        """The target's gradient with respect to the logits. Under a softmax, log-odds are logit − logsumexp(others)."""
        direction = tf.one_hot(labels, logits.shape[1], dtype=tf.float64)
        if (target, self._structure.head) == ("log_odds", "softmax"):
            direction -= tf.nn.softmax(tf.where(direction > 0, tf.float64.min, tf.cast(logits, tf.float64)))
        return tf.cast(direction, tf.float32)

    def _tapped(self, names: Sequence[str], replacement: Any = None) -> AbstractContextManager[dict[str, list[Any]]]:
        by_path = layers_by_path(self.model)
        layers = {info.name: by_path[info.path] for info in self._structure.layers if info.name in names}
        return tapped(layers, replacement, self._first)

    def _by_photo(self, key: Any, function: Callable[..., Any], *batches: Any) -> Any:
        """On several cores, the parts of a batch pass side by side. No core then waits at the end of each layer."""
        is_shared = int(os.environ.get("TF_NUM_INTRAOP_THREADS") or os.cpu_count() or 1) != 1 and not self.uses_gpu()
        return self.compiled(key, function, *batches, parts=min(PARTS, len(batches[0])) if is_shared else 1)

    def compiled(self, key: Any, function: Callable[..., Any], *batches: Any, parts: int = 1) -> Any:
        def passed(*arguments: Any) -> Any:
            with tf.device(self._device()):
                return self._compiled[key](*arguments)

        def joined(*tensors: Any) -> Any:
            return None if tensors[0] is None else np.concatenate(tensors) if parts > 1 else tensors[0].numpy()

        used_tf32 = tf.config.experimental.tensor_float_32_execution_enabled()
        tf.config.experimental.enable_tensor_float_32_execution(self._spec.tf32)
        try:
            if is_new := key not in self._compiled:
                signature = [tf.TensorSpec([None, *batch.shape[1:]], batch.dtype) for batch in batches]
                # On a CPU, only XLA is sure to have convolutions with the channels first.
                traced = tf.function(function, signature, autograph=False, jit_compile=bool(self._first) or None)
                with tf.device(self._device()):
                    self._compiled[key] = traced.get_concrete_function()
            if parts == 1:
                return tf.nest.map_structure(joined, passed(*batches))
            waiting = list(zip(*(np.array_split(batch, parts) for batch in batches), strict=True))
            # The first call optimises the graph. Side by side, every part would do that again.
            results = [passed(*waiting.pop(0))] if is_new else []
            with ThreadPoolExecutor(parts) as workers:
                results += workers.map(lambda part: passed(*part), waiting)
            return tf.nest.map_structure(joined, *results)
        except tf.errors.ResourceExhaustedError as error:
            raise MemoryError from error
        finally:
            tf.config.experimental.enable_tensor_float_32_execution(used_tf32)

    def _device(self) -> str:
        number = self._spec.gpu_among(self._gpus, "TensorFlow")
        return "/CPU:0" if number is None else f"/GPU:{number}"


def _by_layer(layers: Sequence[str], tensors: list[Any]) -> dict[str, Any]:
    return {
        name: tf.cast(tf.convert_to_tensor(tensor), tf.float32) for name, tensor in zip(layers, tensors, strict=True)
    }
