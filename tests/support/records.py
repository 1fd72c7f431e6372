"""Photos with three marks, a table of them, and networks whose use of each mark is set by hand.

A mark is a band of the photo. The first is a true sign of the class; the other two only go with the class.
"""

import numpy as np
import pandas as pd
from PIL import Image

BANDS = np.repeat(np.arange(4), 8 * 2 * 3)  # of each of a photo's values; the last band is noise


def write_records(folder, patients, photos_each=1):
    """The photos 00000.jpg and on, and a row of booleans for each."""
    rng = np.random.default_rng(0)
    in_class = rng.random(patients) < 0.5
    marks = (rng.random((patients, 3)) < [0.85, 0.75, 0.6]) == in_class[:, None]
    levels = (np.c_[marks - 0.5, np.zeros(patients)] * [30, 70, 70, 0])[:, BANDS] + rng.normal(
        128, 15, (patients, len(BANDS))
    )
    folder.mkdir(parents=True)
    for number, values in enumerate(levels.repeat(photos_each, axis=0)):
        pixels = (values + rng.normal(0, 4, len(BANDS))).clip(0, 255).astype(np.uint8).reshape(8, 8, 3)
        Image.fromarray(pixels).save(folder / f"{number:05}.jpg", quality=95, subsampling=0)
    table = pd.DataFrame(marks, columns=["sign", "cue", "other"]).assign(in_class=in_class)
    return table.loc[table.index.repeat(photos_each)].reset_index(names="patient")


def save_network(path, on_cue, on_sign=1):
    """Its layers see every mark. Its answer weighs the sign and the cue as given, and the other mark by 0."""
    import keras

    model = keras.Sequential(
        [
            keras.Input((8, 8, 3)),
            keras.layers.Flatten(),
            keras.layers.Dense(len(BANDS), "tanh", use_bias=False, name="block2"),
            keras.layers.Dense(4, "tanh", use_bias=False, name="block3"),
            keras.layers.Dense(4, "tanh", use_bias=False),
            keras.layers.Dense(2, "softmax", use_bias=False),
        ]
    )
    model.set_weights(
        [np.eye(len(BANDS)), np.eye(4)[BANDS] / 48, np.eye(4), np.outer([on_sign, on_cue, 0, 0], [-9, 9])]
    )
    model.save(path)
