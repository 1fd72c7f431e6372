"""A residual network of 1×1 convolutions, small enough to run and differentiate by hand, and a study of it.

Like the tiny network, it answers "warm" for reddish photos and "cold" for bluish ones.
"""

import numpy as np
from scipy.special import softmax

from projects import write_photos
from tiny import tiny_project

LAYERS = ["stem", "branch", "pooled"]  # a skip connection bypasses the second


class ResidualNetwork:
    def __init__(self):
        rng = np.random.default_rng(0)
        self.stem = np.hstack([np.eye(3), -np.eye(3)]) + rng.normal(0, 0.1, (3, 6))
        self.branch = 0.5 * np.eye(6) + rng.normal(0, 0.2, (6, 6))
        self.head = 4 * np.vstack([np.eye(3), -np.eye(3)]) + rng.normal(0, 0.3, (6, 3))

    def model(self):
        import keras
        from keras import layers

        pixels = keras.Input((8, 8, 3))
        stem = layers.Conv2D(6, 1, activation="relu", use_bias=False, name="stem")(pixels)
        branch = layers.Conv2D(6, 1, activation="relu", use_bias=False, name="branch")(stem)
        pooled = layers.GlobalAveragePooling2D(name="pooled")(layers.Add()([stem, branch]))
        model = keras.Model(pixels, layers.Dense(3, "softmax", use_bias=False)(pooled))
        model.set_weights([self.stem[None, None], self.branch[None, None], self.head])
        return model

    def run(self, pixels, **pushes):
        """Each layer's flattened activations, and the logits. A push is added to its layer."""
        found = {}

        def output(layer, values):
            found[layer] = values.reshape(len(values), -1) + pushes.get(layer, 0)
            return found[layer].reshape(values.shape)

        stem = output("stem", np.maximum((pixels / 127.5 - 1) @ self.stem, 0))
        branch = output("branch", np.maximum(stem @ self.branch, 0))
        pooled = output("pooled", (stem + branch).mean(axis=(1, 2)))
        return found | {"logits": pooled @ self.head}

    def pixel_slopes(self, pixels, label, guided=False):
        """Of one photo's log-odds, with respect to the network's input."""
        through = (lambda slopes: np.maximum(slopes, 0)) if guided else (lambda slopes: slopes)
        found = self.run(pixels[None])
        on_logits = np.insert(-softmax(np.delete(found["logits"][0], label)), label, 1)
        on_sum = self.head @ on_logits / 64
        on_stem = on_sum + (through(on_sum) * (found["branch"].reshape(8, 8, 6) > 0)) @ self.branch.T
        return (through(on_stem) * (found["stem"].reshape(8, 8, 6) > 0)) @ self.stem.T


def residual_project(folder):
    project = tiny_project(folder, with_model=False)
    ResidualNetwork().model().save(folder / "tiny.keras")
    write_photos(folder / "photos" / "dark", 20, 5, (-40, -40, -40))
    project.study["models"]["tiny"]["layers"] = list(LAYERS)
    project.study["classes"] = {"warm": "photos/warm"}
    project.study["concepts"] = {
        "red": {"path": "photos/red", "category": "colour"},
        "blue": {"path": "photos/blue", "category": "colour"},
        "dark": "photos/dark",
    }
    return project
