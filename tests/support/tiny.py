"""A network small enough to differentiate by hand, and a study of it.

It answers "warm" for reddish photos and "cold" for bluish ones, so "red" must raise "warm" and "blue" lower it.
"""

import numpy as np
from scipy.special import softmax

from projects import Project, write_photos

RED, BLUE = (45, 0, 0), (0, 0, 45)


class TinyNetwork:
    def __init__(self, seed=0):
        rng = np.random.default_rng(seed)
        self.first = np.kron(np.ones((64, 1)), np.tile(np.eye(3), 30)) / 32 + rng.normal(0, 0.04, (192, 90))
        self.second = np.tile(np.eye(3), (30, 4)) / 20 + rng.normal(0, 0.08, (90, 12))
        self.last = np.tile([[1, 0, -1], [0, 0, 0], [-1, 0, 1]], (4, 1)) + rng.normal(0, 0.1, (12, 3))

    def save(self, path):
        import keras

        model = keras.Sequential(
            [
                keras.Input((8, 8, 3)),
                keras.layers.Flatten(),
                keras.layers.Dense(90, "tanh", use_bias=False, name="first"),
                keras.layers.Dense(12, "tanh", use_bias=False, name="second"),
                keras.layers.Dense(3, "softmax", use_bias=False),
            ]
        )
        model.set_weights([self.first, self.second, self.last])
        model.save(path)

    def activations(self, pixels):
        first = np.tanh((pixels.reshape(len(pixels), -1) / 127.5 - 1) @ self.first)
        return {"first": first, "second": np.tanh(first @ self.second)}

    def gradients(self, pixels, label, kind):
        second = self.activations(pixels)["second"]
        p, own = softmax(second @ self.last, axis=1), np.eye(3)[label]
        slopes = {"logit": own + 0 * p, "log_probability": own - p, "probability": p[:, [label]] * (own - p)}
        at_second = slopes[kind] @ self.last.T
        return {"first": (at_second * (1 - second**2)) @ self.second.T, "second": at_second}


def tiny_project(folder, with_model=True):
    for seed, (name, count, tint) in enumerate(
        [("warm", 12, RED), ("cold", 12, BLUE), ("red", 20, RED), ("blue", 20, BLUE), ("random", 60, (0, 0, 0))]
    ):
        write_photos(folder / "photos" / name, count, seed, tint)
    if with_model:
        TinyNetwork().save(folder / "tiny.keras")
    else:
        (folder / "tiny.keras").write_text("never loaded")
    model = {"source": "tiny.keras", "pixels": [-1, 1], "layers": ["first", "second"]}
    study = {
        "name": "tiny",
        "models": {"tiny": model | {"labels": ["warm", "green", "cold"]}},
        "classes": {"warm": "photos/warm", "cold": "photos/cold"},
        "concepts": {"red": "photos/red", "blue": "photos/blue"},
        "negatives": {"pool": "photos/random", "sets": 3, "sizes": [10, 20]},
        "cavs": {"seeds": 2},
    }
    return Project(folder, study)
