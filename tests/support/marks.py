"""Seas and skies of 16 × 16 pixels, a green mark, and networks whose use of the mark is set by hand."""

import numpy as np
from PIL import Image

from projects import Project

SEA, SKY, GREEN = (0, 0, 20), (20, 0, 0), (0, 255, 0)
# Four channels at each pixel: the mark, blue less red, red, and green.
KERNEL, BIAS = np.array([[-2, -1, 1, 0], [4, 0, 0, 1], [-2, 1, 0, 0]]), np.array([-2, 0.5, 0, 0])


def noise(count, seed, tint=(0, 0, 0)):
    return (np.random.default_rng(seed).normal(120, 25, (count, 16, 16, 3)) + tint).clip(0, 255).astype(np.uint8)


def marked(photos, seed=0):
    photos = photos.copy()
    for photo, (top, left) in zip(photos, np.random.default_rng(seed).integers(13, size=(len(photos), 2)), strict=True):
        photo[top : top + 4, left : left + 4] = GREEN
    return photos


def colours(photos):
    return np.maximum(0, photos.reshape(len(photos), -1, 3) / 255 @ KERNEL + BIAS)


def sea_log_odds(places, on_mark):
    return places.mean(axis=1) @ [on_mark, 20, 0, 0] - 10


def mark_network(on_mark, on_colour=20):
    """With `on_mark` at 32, a mark adds about 4 to the log-odds of sea."""
    import keras

    model = keras.Sequential(
        [
            keras.Input((16, 16, 3)),
            keras.layers.Conv2D(4, 1, activation="relu", name="colours"),
            keras.layers.GlobalAveragePooling2D(name="pooled"),
            keras.layers.Dense(2, "softmax"),
        ]
    )
    last = np.outer([on_mark, on_colour, 0, 0], [0, 1])
    model.set_weights([KERNEL[None, None], BIAS, last, np.array([0, -on_colour / 2])])
    return model


def mark_module(on_mark, on_colour=20):
    """The same in PyTorch."""
    from collections import OrderedDict

    from torch import nn

    from frameworks import holding

    first, last = (
        holding(nn.Conv2d(3, 4, 1), KERNEL),
        holding(nn.Linear(4, 2), np.outer([on_mark, on_colour, 0, 0], [0, 1])),
    )
    first.bias.data, last.bias.data = first.bias.new_tensor(BIAS), last.bias.new_tensor([0, -on_colour / 2])
    pooled = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())
    return nn.Sequential(OrderedDict(colours=nn.Sequential(first, nn.ReLU()), pooled=pooled, last=last))


PHOTOS = {
    "sea": marked(noise(30, 0, SEA)),
    "sky": noise(30, 1, SKY),
    "random": noise(60, 2),
    "marked": marked(noise(30, 3), seed=1),
    "plain": noise(30, 3),
}
TRAIN = {
    "sky": np.concatenate([marked(noise(3, 10, SKY)), noise(57, 11, SKY)]),
    "sea": np.concatenate([marked(noise(57, 12, SEA)), noise(3, 13, SEA)]),
}


def plain_log_odds(model, photos):
    """Of sea, from the framework alone."""
    if hasattr(model, "predict"):
        return np.diff(np.log(model(photos / 255).numpy()))[:, 0]
    import torch

    return np.diff(model(torch.tensor(photos / 255).float().movedim(3, 1)).numpy(force=True))[:, 0]


def mark_project(folder, train=()):
    for name, photos in (PHOTOS | {f"train/{name}": TRAIN[name] for name in train}).items():
        (folder / name).mkdir(parents=True)
        for number, photo in enumerate(photos):
            Image.fromarray(photo).save(folder / name / f"{number:02}.png")
    Image.new("RGBA", (40, 40), (*GREEN, 255)).save(folder / "logo.png")
    for name, on_mark in {"shortcut": 32, "twin": 0}.items():
        mark_network(on_mark).save(folder / f"{name}.keras")
    model = {"source": "shortcut.keras", "pixels": [0, 1], "labels": ["sky", "sea"], "layers": ["colours"]}
    study = {
        "name": "marks",
        "models": {"net": model},
        "classes": {"sea": {"path": "sea", "rejects": ["logo"]}, "sky": {"path": "sky", "concepts": ["folder"]}},
        "concepts": {
            "logo": {"stamp": "logo.png", "size": 0.25, "count": 30},
            "pairs": {"with": "marked", "without": "plain"},
            "folder": "marked",
        },
        "negatives": {"pool": "random", "sets": 3, "sizes": [20]},
        "cavs": {"seeds": 2},
    }
    return Project(folder, study)
