"""A network of any framework, with how its images are resized and scaled."""

import hashlib
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robust_tcav.backends import backend_for
from robust_tcav.backends.info import NO_LOGITS, ModelInfo
from robust_tcav.backends.protocol import Network, Pass
from robust_tcav.backends.scaling import Scaling, choose_scaling
from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.core.blocks import Floats, Values
from robust_tcav.core.files import digest_of
from robust_tcav.core.messages import StudyError
from robust_tcav.inputs.framing import Framing
from robust_tcav.scores.outputs import Target

# Part of the store's key. Raise it with any change to the numbers that a photo gives, from decoding onward.
EXTRACTION_VERSION = 1
COLOURS = np.array([[0, 0, 0], [255, 255, 255], [60, 120, 180]]).reshape(3, 1, 1, 3)


class LoadedModel:
    def __init__(self, spec: NetworkSpec, identity: str, model: Any = None, scaling: Scaling | None = None) -> None:
        """`model` and `scaling` are given where they are already in memory."""
        self.network = backend_for(spec.source if model is None else model).load(spec, model)
        self._scaling = scaling or choose_scaling(spec, self.network.defaults.scaling)
        self.framing = _framing(spec, self.network)
        self.info = self._describe(identity)

    def _describe(self, identity: str) -> ModelInfo:
        shape = [self.framing.height, self.framing.width, self.framing.channels]
        structure, weights, weight_count = self.network.survey(shape), hashlib.sha256(), 0
        for weight in self.network.weights():
            weights.update(np.ascontiguousarray(weight).tobytes())
            weight_count += weight.size
        preprocessing = f"{self.framing.resize} ({self.framing.interpolation}); {self._scaling.description}"
        colours = self.preprocess(np.broadcast_to(COLOURS[..., : shape[2]], [3, *shape]))[:, 0, 0]
        return ModelInfo(
            key=digest_of([EXTRACTION_VERSION, identity, weights.hexdigest(), shape, preprocessing])[:24],
            weights_sha256=weights.hexdigest(),
            weight_count=weight_count,
            input_shape=shape,
            framing=self.framing,
            preprocessing=preprocessing,
            scaled_colours=colours.ravel().tolist(),
            rescales_twice=structure.rescales and colours.max() < 100,
            head=structure.head,
            class_count=structure.class_count,
            class_names=self.network.defaults.class_names,
            layers=structure.layers,
            versions=self.network.versions | {"pillow": version("pillow")},
        )

    def batch_size(self) -> int:
        """On a CPU, a batch that outgrows the cache is slower by the photo. A GPU wants more at once."""
        pixels = (32 if self.network.has_gpu else 4) * 224**2
        return max(1, min(64, pixels // (self.framing.height * self.framing.width)))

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
        """`Network.run`, with its results checked. Without labels or `to_the_end`, it stops at the last layer."""
        result = self.network.run(inputs, layers, labels, target, to_the_end or labels.shape[1] > 0)
        arrays = [values for by_layer in (result.activations, *result.gradients) for values in by_layer.values()]
        if not all(np.isfinite(values).all() for values in (*arrays, result.logits) if values is not None):
            raise StudyError("The model gave NaN or infinite values. Check its weights, and its pixels or preprocess.")
        if result.logits is not None and self.info.head == "softmax" and _are_probabilities(result.logits):
            raise StudyError(NO_LOGITS)
        return result

    def continue_from(self, layer: str, activations: Values, inputs: Values) -> Floats:
        """`Network.continue_from`, with its results checked."""
        logits = self.network.continue_from(layer, activations, inputs).astype(np.float64)
        if not np.isfinite(logits).all():
            raise StudyError(
                f"The model gave NaN or infinite values once a concept was erased at {layer}. Choose another layer."
            )
        return logits


def _are_probabilities(scores: Values) -> bool:
    return bool((scores >= 0).all() and np.allclose(scores.sum(axis=1), 1, atol=1e-5))


def _framing(spec: NetworkSpec, network: Network) -> Framing:
    own_size, defaults = network.input_shape[:2], network.defaults
    height, width = (spec.size[0], spec.size[-1]) if spec.size else defaults.size or own_size
    if height is None or width is None:
        raise StudyError("the model does not say what size of photo it takes. Give size: [height, width].")
    if spec.size and any(own not in (None, asked) for own, asked in zip(own_size, (height, width), strict=True)):
        raise StudyError(f"size is {[height, width]}, but the model takes only {list(own_size)}. Remove size.")
    resize = spec.resize or ("crop" if defaults.pretrained else "stretch")
    return Framing(height, width, network.input_shape[2], resize, defaults.interpolation)
