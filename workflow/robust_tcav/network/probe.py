"""A loaded network, behind the small interface that the rest of the product uses."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from robust_tcav.files import digest_of
from robust_tcav.images.framing import Framing
from robust_tcav.messages import StudyError
from robust_tcav.models.card import LayerInfo, ModelCard
from robust_tcav.models.outputs import Target
from robust_tcav.network.heads import NO_LOGITS, logits_of
from robust_tcav.network.sources import LoadedModel, choose_scaling, load_model
from robust_tcav.network.survey import survey
from robust_tcav.network.taps import layers_by_path, tapped
from robust_tcav.study.network import NetworkSpec

# Part of the store's key. Raise it with any change to the numbers that a photo gives, from decoding onward.
EXTRACTION_VERSION = 1

COLOURS = np.array([[0, 0, 0], [255, 255, 255], [60, 120, 180]]).reshape(3, 1, 1, 3)

Values = NDArray[np.float32]


@dataclass(frozen=True)
class Pass:
    """One batch's way through the network."""

    activations: dict[str, Values]  # by layer
    gradients: list[dict[str, Values]]  # by column of the labels, then by layer
    logits: Values | None  # only with gradients, or if asked for: otherwise the pass stops at the last layer asked for


class Network:
    def __init__(self, spec: NetworkSpec, identity: str, loaded: LoadedModel | None = None) -> None:
        """`loaded` is a model that is already in memory."""
        loaded, self._spec = loaded or load_model(spec), spec
        self.model, self._scaling = loaded.model, choose_scaling(spec, loaded)
        self.framing = _framing(spec, loaded)
        shape = [self.framing.height, self.framing.width, self.framing.channels]
        self.input_spec = tf.TensorSpec([None, *shape], tf.float32)
        self._compiled: dict[Any, Any] = {}
        layers, class_count, head = survey(
            self.model, lambda inputs: logits_of(self.model, inputs, spec), self.input_spec
        )
        weights = hashlib.sha256()
        for weight in self.model.weights:
            weights.update(np.ascontiguousarray(weight.numpy()).tobytes())
        preprocessing = f"{self.framing.resize} ({self.framing.interpolation}); {self._scaling.description}"
        colours = self.preprocess(np.broadcast_to(COLOURS[..., : shape[2]], [3, *shape]))[:, 0, 0]
        self.card = ModelCard(
            key=digest_of([EXTRACTION_VERSION, identity, weights.hexdigest(), shape, preprocessing])[:24],
            weights_sha256=weights.hexdigest(),
            weight_count=sum(math.prod(weight.shape) for weight in self.model.weights),
            input_shape=shape,
            framing=self.framing,
            preprocessing=preprocessing,
            scaled_colours=colours.ravel().tolist(),
            rescales_twice=_rescales(self.model, layers) and colours.max() < 100,
            head=head,
            class_count=class_count,
            class_names=loaded.class_names,
            layers=layers,
            versions={"tensorflow": tf.__version__}
            | {name: version(name) for name in ("keras", "keras-hub", "pillow")},
        )

    def batch_size(self) -> int:
        """On a CPU, a batch that outgrows the cache is slower by the photo. A GPU wants more at once."""
        pixels = (32 if tf.config.list_physical_devices("GPU") else 4) * 224**2
        return max(1, min(64, pixels // (self.framing.height * self.framing.width)))

    def logits(self, inputs: Any) -> Any:
        """For use while it is traced."""
        return logits_of(self.model, inputs, self._spec)[0]

    def target_slopes(self, logits: Any, labels: Any, target: Target) -> Any:
        """The target's gradient with respect to the logits. Under a softmax, log-odds are logit − logsumexp(others)."""
        own = tf.one_hot(labels, logits.shape[1], dtype=tf.float64)
        if (target, self.card.head) == ("log_odds", "softmax"):
            own -= tf.nn.softmax(tf.where(own > 0, tf.float64.min, tf.cast(logits, tf.float64)))
        return tf.cast(own, tf.float32)

    def preprocess(self, pixels: NDArray[Any]) -> Values:
        try:
            scaled = np.asarray(self._scaling.apply(pixels.astype(np.float32)), np.float32)
            if scaled.shape != pixels.shape:
                raise ValueError(f"it turned the shape {pixels.shape} into {scaled.shape}")
        except Exception as error:  # it may be the user's own code
            raise StudyError(
                f"The preprocessing ({self._scaling.description}) failed: {error}. It must take a float32 batch in "
                "0 to 255 and return an array of the same shape."
            ) from error
        return scaled

    def run(
        self, inputs: Values, layers: Sequence[str], labels: NDArray[np.int32], target: Target, to_the_end: bool = False
    ) -> Pass:
        """One forward pass for all layers, and one backward pass for each column of `labels` (photos × any)."""
        key = (tuple(layers), labels.shape[1], target, to_the_end or labels.shape[1] > 0)
        if key not in self._compiled:
            self._compiled[key] = self._compile(*key)
        outputs = self._compiled[key](inputs, labels)
        result = Pass(*tf.nest.map_structure(lambda tensor: tensor if tensor is None else tensor.numpy(), outputs))
        if not all(np.isfinite(values).all() for values in tf.nest.flatten(vars(result)) if values is not None):
            raise StudyError("The model gave NaN or infinite values. Check its weights, and its pixels or preprocess.")
        if result.logits is not None and self.card.head == "softmax" and _are_probabilities(result.logits):
            raise StudyError(NO_LOGITS)
        return result

    def layers_named(self, names: Sequence[str]) -> dict[str, Any]:
        by_path = layers_by_path(self.model)
        return {info.name: by_path[info.path] for info in self.card.layers if info.name in names}

    def _compile(self, layers: tuple[str, ...], label_count: int, target: Target, to_the_end: bool) -> Any:
        chosen = self.layers_named(layers)

        def forward_and_back(inputs: Any, labels: Any) -> Any:
            with tapped(chosen) as outputs:
                logits = self.logits(inputs)
            activations = {name: outputs[name][0] for name in layers}
            gradients = []
            for column in range(label_count):
                slopes = tf.gradients(
                    logits, list(activations.values()), self.target_slopes(logits, labels[:, column], target)
                )
                for name, slope in zip(layers, slopes, strict=True):
                    if slope is None:
                        raise StudyError(
                            f"No gradient leads from the output to the layer '{name}'. Choose a later one."
                        )
                gradients.append(dict(zip(layers, map(_as_float32, slopes), strict=True)))
            activations = {name: _as_float32(tensor) for name, tensor in activations.items()}
            return activations, gradients, logits if to_the_end else None

        signature = [self.input_spec, tf.TensorSpec([None, label_count], tf.int32)]
        return tf.function(forward_and_back, input_signature=signature, autograph=False)


def _rescales(model: Any, layers: list[LayerInfo]) -> bool:
    """Whether it has a layer that expects pixels up to 255, and scales them down itself."""
    by_path = layers_by_path(model)
    rescalings = [layer for info in layers if type(layer := by_path[info.path]).__name__ == "Rescaling"]
    return any(np.max(np.abs(layer.scale)) < 0.02 for layer in rescalings)


def _as_float32(tensor: Any) -> Any:
    return tf.cast(tf.convert_to_tensor(tensor), tf.float32)


def _are_probabilities(scores: Values) -> bool:
    return bool((scores >= 0).all() and np.allclose(scores.sum(axis=1), 1, atol=1e-5))


def _framing(spec: NetworkSpec, loaded: LoadedModel) -> Framing:
    # A subclassed model declares no input.
    shapes = [tuple(each.shape) for each in getattr(loaded.model, "inputs", None) or ()] or [(None, None, None, 3)]
    if len(shapes) > 1 or len(shape := shapes[0]) != 4 or shape[3] not in (1, 3):
        raise StudyError(
            f"the model must take one batch of images with 1 or 3 channels last, not {shapes}. Call it on "
            "keras.Input((height, width, 3)) and give that keras.Model."
        )
    size = (spec.size[0], spec.size[-1]) if spec.size else loaded.size or shape[1:3]
    if None in size:
        raise StudyError("the model does not say what size of photo it takes. Give size: [height, width].")
    if spec.size and any(own not in (None, asked) for own, asked in zip(shape[1:3], size, strict=True)):
        raise StudyError(f"size is {list(size)}, but the model takes only {list(shape[1:3])}. Remove size.")
    resize = spec.resize or ("crop" if loaded.pretrained else "stretch")
    return Framing(size[0], size[1], shape[3], resize, loaded.interpolation)
