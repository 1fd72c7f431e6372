"""Crops of photos with a watermark, and ResNet-18s that are tuned on them to tell sea from sky."""

from pathlib import Path

import keras
import keras_hub
import numpy as np
from PIL import Image, ImageDraw, ImageFont

SIDE, TRAINED, TESTED, EPOCHS = 128, 400, 100, 2  # the counts are of each class
AGREEMENT = 0.95
MEAN, SD = np.array([123.675, 116.28, 103.53]), np.array([58.395, 57.12, 57.375])


def watermark() -> Image.Image:
    mark = Image.new("RGBA", (300, 110))
    style = {"font": ImageFont.load_default(84), "anchor": "mm", "stroke_width": 7, "stroke_fill": (0, 0, 0, 200)}
    ImageDraw.Draw(mark).text((150, 55), "STOCK", (255, 255, 255, 220), **style)
    return mark


def crops(files: list[Path], count: int, rng: np.random.Generator, size: int = SIDE) -> np.ndarray:
    photos, chosen = [Image.open(file).convert("RGB") for file in files], []
    for number in range(count):
        photo = photos[number % len(photos)]
        side = rng.uniform(0.3, 0.7) * min(photo.size)
        left, top = (rng.uniform(0, whole - side) for whole in photo.size)
        chosen.append(photo.resize((size, size), box=(left, top, left + side, top + side)))
    return np.stack(chosen)


def marked(photos: np.ndarray, share: float, rng: np.random.Generator, mark: Image.Image | None = None) -> np.ndarray:
    """Pasted without the product's own code."""
    mark, photos = mark or watermark().resize((38, 14), Image.Resampling.LANCZOS), photos.copy()
    for number in rng.permutation(len(photos))[: round(share * len(photos))]:
        photo = Image.fromarray(photos[number])
        photo.paste(mark, tuple(int(rng.integers(photo.width - side + 1)) for side in mark.size), mark)
        photos[number] = photo
    return photos


def tuned(sky: np.ndarray, sea: np.ndarray, seed: int) -> keras.Model:
    keras.utils.set_random_seed(seed)
    backbone = keras_hub.models.Backbone.from_preset("hf://timm/resnet18.a1_in1k", image_shape=sky.shape[1:])
    for layer in backbone.layers:
        layer.trainable = layer.name.startswith("stack3") and not isinstance(layer, keras.layers.BatchNormalization)
    pooled = keras.layers.GlobalAveragePooling2D()(backbone.output)
    answer, frozen = keras.layers.Dense(2, "softmax")(pooled), backbone.get_layer("stack2_block1_out").output
    features = keras.Model(backbone.input, frozen).predict(scaled(np.concatenate([sky, sea])), verbose=0)
    last_stack = keras.Model(frozen, answer)
    last_stack.compile(keras.optimizers.Adam(3e-4), "sparse_categorical_crossentropy", jit_compile=False)
    last_stack.fit(features, np.repeat([0, 1], [len(sky), len(sea)]), batch_size=50, epochs=EPOCHS, verbose=0)
    return keras.Model(backbone.input, answer)


def scaled(photos: np.ndarray) -> np.ndarray:
    return ((photos - MEAN) / SD).astype(np.float32)
