"""How much of the gap between a shortcut model and its fair twin does a repair close?

usage: TF_ENABLE_ONEDNN_OPTS=1 python measurements/repairs.py PHOTOS [FIRST_SEED [SEEDS]]

PHOTOS holds the folders sea, sky and random. The networks are tuned as in watermarks.py, on smaller crops. In even
seeds the mark is that text, and agrees with the label 95% of the time. In odd seeds it is a bright logo, at 99%.
The twin is trained on the same crops, with the mark on half of each class. Each repair has default settings and gets
the training crops alone, with the mark as a stamp (which gives pairs) or as a folder of marked random photos.

This script does the judging: on crops of other photos, in four groups of two classes with and without the mark.
"""

import sys
import time
from pathlib import Path

import keras
import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageFont
from watermarks import TESTED, TRAINED, crops, marked, scaled, tuned, watermark

import robust_tcav

SIDE, WIDTH = 64, 26  # of a crop and of the mark, in pixels


def logo() -> Image.Image:
    mark = Image.new("RGBA", (200, 200))
    draw = ImageDraw.Draw(mark)
    draw.ellipse((4, 4, 196, 196), "red", "yellow", 16)
    draw.text((100, 100), "SEA", "yellow", ImageFont.load_default(76), "mm", stroke_width=3)
    return mark


def judged(model: keras.Model, groups: np.ndarray) -> dict[str, float]:
    """`groups` is with and without the mark × sky and sea × crops."""
    shares = np.array([[model(scaled(photos)).numpy() for photos in side] for side in groups])
    answers, log_odds = shares.argmax(axis=3), np.diff(np.log(shares))
    accuracies = (answers == np.arange(2)[:, None]).mean(axis=2)
    changed, effect = np.mean(answers[0] != answers[1]), np.mean(log_odds[0] - log_odds[1])
    return {"worst": accuracies.min(), "mean": accuracies.mean(), "changed": changed, "effect": effect}


def run_seed(photos: Path, seed: int) -> list[dict[str, object]]:
    rng, clean, tested = np.random.default_rng(seed), {}, []
    kind, mark, agreement = ("logo", logo(), 0.99) if seed % 2 else ("text", watermark(), 0.95)
    stamp = {"stamp": mark, "size": WIDTH / SIDE}
    mark = mark.resize((WIDTH, round(WIDTH * mark.height / mark.width)), Image.Resampling.LANCZOS)
    for name in ("sky", "sea"):
        files = list(rng.permutation(sorted((photos / name).iterdir())))
        clean[name] = crops(files[20:], TRAINED, rng, SIDE)
        tested.append(crops(files[:20], TESTED, rng, SIDE))
    others = crops(list(rng.permutation(sorted((photos / "random").iterdir()))[:250]), 250, rng, SIDE)
    groups = np.array([[marked(each, 1, rng, mark) for each in tested], tested])
    biased = {"sky": marked(clean["sky"], 1 - agreement, rng, mark), "sea": marked(clean["sea"], agreement, rng, mark)}
    concepts = {"stamp": stamp, "folder": marked(others[200:], 1, rng, mark)}
    fair = {name: marked(own, 0.5, rng, mark) for name, own in clean.items()}
    repairs = {"shortcut": [(method, form, None) for method in ("erase", "constrain") for form in concepts]}
    repairs["shortcut"] += [("erase", "stamp", 1)] * (kind == "logo")
    repairs["twin"], rows = [("erase", "stamp", None)], []
    for network, train in {"shortcut": biased, "twin": fair}.items():
        model, keys = tuned(*train.values(), seed), {"seed": seed, "mark": kind, "network": network}
        rows.append(keys | {"repair": "none"} | judged(model, groups))
        loaded = robust_tcav.Model(model, preprocess=scaled, labels=[*train])
        for method, form, rank in repairs[network]:
            start, settings = time.monotonic(), {"method": method, "rank": rank, "reliance": False}
            result = robust_tcav.repair(loaded, train, {"mark": concepts[form]}, others[:200], **settings)
            chosen = result.tables["repair_trials"].dropna().iloc[0][["layer", "rank", "learning_rate", "steps"]]
            row = keys | {"repair": f"{method}, {form}" + ", rank 1" * bool(rank), "seconds": time.monotonic() - start}
            rows.append(row | judged(result.model, groups) | chosen.to_dict())
            print(".", end="", file=sys.stderr, flush=True)
        keras.backend.clear_session()
    print(pd.DataFrame(rows).round(3).to_csv(index=False), flush=True)
    return rows


def summarise(table: pd.DataFrame) -> None:
    for marks, rows in [*table.groupby("mark"), ("both", table[~table["repair"].str.endswith("rank 1")])]:
        means = rows.groupby(["network", "repair"])[["worst", "mean", "changed", "effect", "seconds"]].mean()
        shortcut, twin = (means.loc[(network, "none"), "worst"] for network in ("shortcut", "twin"))
        print(marks, means.assign(gap_closed=(means["worst"] - shortcut) / (twin - shortcut)).round(3), sep="\n")


def main(photos: Path, first_seed: int = 0, seeds: int = 10) -> None:
    summarise(pd.DataFrame(row for seed in range(first_seed, first_seed + seeds) for row in run_seed(photos, seed)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
