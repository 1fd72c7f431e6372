"""A small convolutional classifier, trained from scratch and repeatably."""

from pathlib import Path

import robust_tcav.backends.keras.environment  # noqa: F401  # isort: skip
import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray


class SmallClassifier:
    def __init__(self, size: int, class_count: int, seed: int) -> None:
        keras.utils.set_random_seed(seed)
        tf.config.experimental.enable_op_determinism()
        layers = keras.layers
        self._model = keras.Sequential(
            [
                keras.Input((size, size, 3)),
                layers.Rescaling(2 / 255, -1),
                layers.Conv2D(16, 3, padding="same", activation="relu", name="conv1"),
                layers.MaxPooling2D(),
                layers.Conv2D(32, 3, padding="same", activation="relu", name="conv2"),
                layers.MaxPooling2D(),
                layers.Conv2D(32, 3, padding="same", activation="relu", name="conv3"),
                layers.MaxPooling2D(),
                layers.Conv2D(32, 3, padding="same", activation="relu", name="conv4"),
                # After Flatten, even a network that goes by the picture fails once the caption's place is empty.
                layers.GlobalAveragePooling2D(),
                layers.Dense(32, activation="relu", name="dense"),
                layers.Dense(class_count, activation="softmax", name="classes"),
            ]
        )

    def train(self, pixels: NDArray[np.uint8], labels: NDArray[np.int64], epochs: int) -> None:
        self._model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"], jit_compile=False)
        self._model.fit(pixels, labels, batch_size=32, epochs=epochs, verbose=2)

    def accuracy(self, pixels: NDArray[np.uint8], labels: NDArray[np.int64]) -> float:
        return float(np.mean(self._model.predict(pixels, verbose=0).argmax(axis=1) == labels))

    def save(self, path: Path) -> None:
        self._model.save(path)
