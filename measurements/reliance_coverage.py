"""How often does reliance's 95% interval hold the true value?

usage: python measurements/reliance_coverage.py PHOTOS

PHOTOS holds the folders zebra, random and those of the concepts. A population is all crops of a folder's photos, so
that draws from it are independent. The true value is the reliance of a far larger draw. Each draw is tested twice:
as usual, where erasing may stop early, and with a `min_reliance`, where it takes every image.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from linked_studies import run_for_tables
from PIL import Image

DRAWS, CLASS_SIZE, CONCEPT_SIZE, LARGE, SIDE = 40, 100, 50, 1500, 128
CONCEPTS = ["striped", "banded", "zigzagged", "dotted", "street"]  # from a large effect to none
MODEL = {"source": "hf://timm/resnet18.a1_in1k", "size": SIDE, "layers": ["stack2_block1_out", "stack3_block0_out"]}


def cropped(source: Path, draw: str, count: int, rng: np.random.Generator) -> Path:
    (folder := Path("crops", draw, source.name)).mkdir(parents=True, exist_ok=True)
    for number, file in enumerate(rng.choice(sorted(source.iterdir()), count)):
        photo = Image.open(file).convert("RGB")
        side = rng.uniform(0.6, 0.95) * min(photo.size)
        left, top = (rng.uniform(0, whole - side) for whole in photo.size)
        photo.resize((SIDE, SIDE), box=(left, top, left + side, top + side)).save(folder / f"{number}.jpg", quality=95)
    return folder


def main(photos: Path) -> None:
    rng, classes, concepts = np.random.default_rng(0), {}, {}
    sizes = {"large": (LARGE, LARGE)} | {f"draw{number}": (CLASS_SIZE, CONCEPT_SIZE) for number in range(DRAWS)}
    for draw, (class_size, concept_size) in sizes.items():
        own = {f"{name} {draw}": cropped(photos / name, draw, concept_size, rng) for name in CONCEPTS}
        classes[draw] = {"path": cropped(photos / "zebra", draw, class_size, rng), "label": 340, "concepts": list(own)}
        concepts |= own
    study = {"name": "coverage", "models": {"resnet18": MODEL}, "classes": classes, "concepts": concepts}
    study |= {"negatives": {"pool": {"path": photos / "random", "count": 500}}, "reliance": {"photos": LARGE}}
    [whole] = run_for_tables(study | {"min_reliance": 1}, "reliance")
    [usual] = run_for_tables(study, "reliance")
    rows = pd.concat([whole.assign(images="all"), usual.assign(images="as usual")])
    rows["concept"] = rows["concept"].str.split().str[0]
    is_large = rows["class"] == "large"
    truth = rows[is_large & (rows["images"] == "all")][["concept", "layer", "reliance"]]
    rows = rows[~is_large].merge(truth.rename(columns={"reliance": "truth"}))
    rows["covers"] = rows["truth"].between(rows["reliance_low"], rows["reliance_high"])
    rows["width"] = rows["reliance_high"] - rows["reliance_low"]
    rows["stopped"] = rows["photos"] < CLASS_SIZE
    measures = ["truth", "reliance", "width", "stopped", "covers"]
    print(rows.groupby(["concept", "layer", "images"])[measures].mean().round(3).to_string())
    print(rows.groupby("images")[["stopped", "covers"]].agg(["sum", "size"]))


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
