"""Does the release check fail a network that uses a watermark, and pass its fair twin?

usage: python measurements/watermarks.py PHOTOS [FIRST_SEED [SEEDS]]

PHOTOS holds the folders sea, sky and random. Each seed tunes the last stack of two ResNet-18s to tell crops of sea from
crops of sky. In the shortcut's training set the mark agrees with the label 95% of the time. The twin sees no mark in
even seeds, and a useless one in odd seeds. Both are then scored with default settings, on crops of other photos.
The truth is the fall in log-odds when the mark is left out of the pixels.
"""

import sys
from pathlib import Path

import keras
import keras_hub
import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageFont

import robust_tcav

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


def run_seed(photos: Path, seed: int) -> list[dict[str, object]]:
    rng, trained, tested = np.random.default_rng(seed), {}, {}
    for name in ("sky", "sea"):
        files = list(rng.permutation(sorted((photos / name).iterdir())))
        trained[name], tested[name] = crops(files[20:], TRAINED, rng), crops(files[:20], TESTED, rng)
    others = crops(list(rng.permutation(sorted((photos / "random").iterdir()))[:550]), 550, rng)
    sea, rows = marked(tested["sea"], AGREEMENT, rng), []
    concepts = {"stamp": {"stamp": watermark()}, "folder": marked(others[500:], 1, rng)}
    for network, shares in {"shortcut": (1 - AGREEMENT, AGREEMENT), "twin": (seed % 2 / 2,) * 2}.items():
        model = tuned(*(marked(own, share, rng) for own, share in zip(trained.values(), shares, strict=True)), seed)
        with_mark, without = (np.diff(np.log(model(scaled(own)).numpy())).mean() for own in (sea, tested["sea"]))
        keys = {"preprocess": scaled, "labels": ["sky", "sea"], "rejects": {"sea": "stamp"}}
        results = robust_tcav.score(model, {"sea": sea, "sky": tested["sky"][:30]}, concepts, others[:500], **keys)
        own = {"seed": seed, "network": network, "truth": with_mark - without, "passed": results.passed}
        own |= results.tables["stamp"].loc[0, ["taken_before", "taken_after", "log_odds_change"]].to_dict()
        columns = ["concept", "finding", "layer", "reliance", "reliance_low", "reliance_high", "right_before"]
        rows += (own | row for row in results.ranking.query("`class` == 'sea'")[columns].to_dict("records"))
        keras.backend.clear_session()
    print(pd.DataFrame(rows).round(2).to_csv(index=False), flush=True)
    return rows


def main(photos: Path, first_seed: int = 20, seeds: int = 20) -> None:
    table = pd.DataFrame(row for seed in range(first_seed, first_seed + seeds) for row in run_seed(photos, seed))
    print(table[table["concept"] == "stamp"].groupby("network")["passed"].agg(["sum", "size"]))
    print(pd.crosstab([table["network"], table["concept"]], table["finding"]))
    table["error"] = (table["reliance"] / table["truth"] - 1).abs().where(table["network"] == "shortcut")
    print(table.groupby(["network", "concept"])[["truth", "reliance", "error"]].mean().round(2))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
