"""A back end without a framework, for a two-layer network in an .npz file. It has what scores need."""

import numpy as np
from scipy.special import softmax

from robust_tcav.backends.info import LayerInfo
from robust_tcav.backends.protocol import Pass, SourceDefaults, Structure

PACKAGES = LIBRARIES = ()


def accepts(model):
    return isinstance(model, str) and model.endswith(".npz")


def load(spec, model=None):
    return NumpyNetwork(spec.source)


class NumpyNetwork:
    name, defaults, input_shape = "numpy", SourceDefaults(), (8, 8, 3)
    model = None  # it has no framework, and so no object of one

    def __init__(self, file):
        self.versions, self._weights = {"numpy": np.__version__}, dict(np.load(file))

    def uses_gpu(self):
        return False

    def survey(self, input_shape):
        widths = {name: self._weights[name].shape[1] for name in ("first", "second")}
        layers = [LayerInfo(name=name, path=name, shape=[width], suggested=True) for name, width in widths.items()]
        return Structure(layers, self._weights["last"].shape[1], "softmax")

    def weights(self):
        return iter(self._weights.values())

    def run(self, inputs, layers, labels, target, to_the_end):
        def chosen(**by_layer):
            return {layer: by_layer[layer].astype(np.float32) for layer in layers}

        first = np.tanh(inputs.reshape(len(inputs), -1) @ self._weights["first"])
        second = np.tanh(first @ self._weights["second"])
        logits, gradients = second @ self._weights["last"], []
        for column in labels.T:
            upstream = np.eye(logits.shape[1])[column]
            if target == "log_odds":
                upstream -= softmax(np.where(upstream, -np.inf, logits), axis=1)
            at_second = upstream @ self._weights["last"].T
            gradients.append(chosen(first=(at_second * (1 - second**2)) @ self._weights["second"].T, second=at_second))
        return Pass(chosen(first=first, second=second), gradients, logits.astype(np.float32) if to_the_end else None)

    def continue_from(self, layer, activations, inputs):
        second = np.tanh(activations @ self._weights["second"]) if layer == "first" else activations
        return second @ self._weights["last"]
