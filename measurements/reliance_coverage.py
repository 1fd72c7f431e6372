"""How often does reliance's 95% interval hold the true value?

usage: python measurements/reliance_coverage.py PHOTOS

PHOTOS holds the folders zebra, random and those of the concepts. A population is all crops of a folder's photos, so
that draws from it are independent. The true value is the reliance of a draw fifteen times as large.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from linked_studies import run_for_tables
from PIL import Image

DRAWS, SIZE, LARGE, SIDE = 25, 50, 750, 128
CONCEPTS = ["striped", "banded", "street"]  # a large effect, a middling one, and none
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
    for draw, count in ({"large": LARGE} | {f"draw{number}": SIZE for number in range(DRAWS)}).items():
        own = {f"{name} {draw}": cropped(photos / name, draw, count, rng) for name in CONCEPTS}
        classes[draw] = {"path": cropped(photos / "zebra", draw, count, rng), "label": 340, "concepts": list(own)}
        concepts |= own
    study = {"name": "coverage", "models": {"resnet18": MODEL}, "classes": classes, "concepts": concepts}
    study |= {"negatives": {"pool": {"path": photos / "random", "count": 500}}, "reliance": {"photos": LARGE}}
    [rows] = run_for_tables(study, "reliance")
    rows["concept"] = rows["concept"].str.split().str[0]
    truth = rows[rows["class"] == "large"][["concept", "layer", "reliance"]].rename(columns={"reliance": "truth"})
    rows = rows[rows["class"] != "large"].merge(truth)
    rows = rows.eval("covers = reliance_low <= truth <= reliance_high").eval("width = reliance_high - reliance_low")
    print(rows.groupby(["concept", "layer"])[["truth", "reliance", "width", "covers"]].mean().round(3))
    print(pd.Series({"covered": rows["covers"].sum(), "intervals": len(rows)}))


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
