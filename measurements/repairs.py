"""How much of the gap between a shortcut model and its fair twin does a repair close, and is its verdict true?

usage: python measurements/repairs.py PHOTOS SEED... > rows.csv      to measure
       python measurements/repairs.py rows.csv...                    to count the rows of one or more runs

PHOTOS holds the folders sea, sky, forest and street. For each seed and cue, the last stack of a ResNet-18 is tuned on
800 crops, with the cue on 98% of the seas and 2% of the skies. Its twin has the cue on half of each. The first is
repaired with the cue as a folder, and as an edit: a stamp, a function or pairs. The twin is repaired from the folder in
even seeds, and with the edit in odd ones. Each repair has default settings, and tests itself on images that have the
cue as the training images do.

This script does the judging: on other crops, in four groups of two classes with and without the cue.
"""

import sys
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from cued_models import MEAN, SD, TESTED, TRAINED, Images, as_tensor
from cues import CUES, Cropper, blur
from PIL import Image
from trainable_resnet import LAYERS, ResNet, train

import robust_tcav

KINDS = ["watermark", "tag", "ruler", "vignette", "blur", "background", "strong blur"]
SIDE, AGREEMENT, STEPS = 64, 0.98, 50
FAIR, SHORTCUT = 0.1, 0.25  # of the gap, as in verdicts.py
OVERSTATED = 0.15  # a stated share of the gap, or a worst group, that is better than the truth by more
KEYS = {"layers": LAYERS, "labels": ["sky", "sea"], "head": "softmax"}
KEYS |= {"preprocess": {"mean": [MEAN] * 3, "std": [SD] * 3}}
PAIR_OF = CUES | {"strong blur": partial(blur, radii_across=20)}  # these models hardly learn the usual one


def drawn(cue: str, cropper: Cropper, part: slice, count: int) -> Images:
    """So many skies, and then as many seas."""
    pairs = [PAIR_OF[cue](cropper.crop(folder, part), cropper) for folder in ("sky", "sea") for _ in range(count)]
    return Images(*(np.stack(images) for images in zip(*pairs, strict=True)))


def by_class(images: Images, agreement: float, rng: np.random.Generator) -> dict[str, np.ndarray]:
    count = len(images.with_cue)
    has_cue = (np.arange(count) >= count // 2) == (rng.random(count) < agreement)
    skies, seas = np.split(np.where(has_cue[:, None, None, None], images.with_cue, images.without), 2)
    return {"sky": skies, "sea": seas}


def tuned(training: dict[str, np.ndarray]) -> ResNet:
    model = ResNet(2).requires_grad_(False)
    images = as_tensor(np.concatenate(list(training.values())))
    features = torch.cat([model.first_stacks(batch) for batch in images.split(50)])
    labels = (torch.arange(len(images)) >= len(images) // 2).long()
    train({model.layer4: 3e-4, model.fc: 3e-4}, lambda batch: model.last_stack(features[batch]), labels, STEPS)
    return model


def as_edit(cue: str, cropper: Cropper) -> dict[str, Any]:
    if cue in ("watermark", "tag"):
        clear = PAIR_OF[cue](Image.new("RGBA", (SIDE, SIDE)), cropper)[0]
        stamp = clear.crop(clear.getbbox())
        return {"stamp": stamp, "size": stamp.width / SIDE, "place": "random"}
    if cue == "background":
        pairs = drawn(cue, cropper, TESTED, 25)
        return {"with": pairs.with_cue, "without": pairs.without}
    return {"edit": partial(_with_cue, cue)}


def _with_cue(cue: str, image: Image.Image) -> Image.Image:
    return PAIR_OF[cue](image, Cropper(Path(), SIDE, np.random.default_rng(0)))[0]


@torch.no_grad()
def truth(model: torch.nn.Module, images: Images) -> dict[str, float]:
    """`share` is the cue's larger effect on the two classes, against the gap in images like the training images."""
    log_odds = np.stack([model(as_tensor(side)).diff()[:, 0].numpy() for side in (images.with_cue, images.without)])
    (cued_skies, cued_seas), (skies, seas) = log_odds.reshape(2, 2, -1)
    groups = [np.mean(cued_skies < 0), np.mean(skies < 0), np.mean(cued_seas > 0), np.mean(seas > 0)]
    effect = max(abs(np.mean(cued_skies - skies)), abs(np.mean(cued_seas - seas)))
    return {"worst": min(groups), "mean": np.mean(groups), "share": effect / (2 * np.std([cued_seas, skies]))}


def verdict(result: robust_tcav.Repair) -> dict[str, Any]:
    rows = result.table.set_index("measure")
    return {
        "is_repaired": result.is_repaired,
        "stated_share": rows.loc[["removed reliance"], "share_after"].max(),
        "stated_worst": rows.loc["worst group", "after"],
        "release": rows.loc["release check", "finding_after"],
        "steps": result.tables["repair_trials"]["steps"].max(),
    }


def measure(photos: Path, seeds: list[int]) -> Iterator[dict[str, Any]]:
    for seed, cue in product(seeds, KINDS):
        rng = np.random.default_rng([seed, KINDS.index(cue)])
        torch.manual_seed(seed)
        cropper = Cropper(photos, SIDE, rng)
        training, classes, judged = (
            drawn(cue, cropper, *part) for part in [(TRAINED, 400), (TESTED, 60), (TESTED, 200)]
        )
        forms = {"folder": drawn(cue, cropper, TRAINED, 25).with_cue, "edit": as_edit(cue, cropper)}
        negatives = drawn(cue, cropper, TRAINED, 100).without
        for network, agreement in {"shortcut": AGREEMENT, "twin": 0.5}.items():
            images = by_class(training, agreement, rng)
            model = tuned(images)
            keys = {"seed": seed, "cue": cue, "network": network}
            keys |= {f"{key}_before": value for key, value in truth(model, judged).items()}
            for form in forms if network == "shortcut" else [list(forms)[seed % 2]]:
                tested = by_class(classes, agreement, rng)
                result = robust_tcav.repair(model, images, {cue: forms[form]}, negatives, classes=tested, **KEYS)
                print(seed, cue, network, form, result, sep="\n", file=sys.stderr)
                yield keys | {"form": form} | truth(result.model, judged) | verdict(result)


def disagreements(rows: pd.DataFrame) -> pd.DataFrame:
    """A model that is not handed back is judged as the original, of which the verdict claims only that it is kept."""
    handed = rows["is_repaired"]
    is_better = (rows["worst"] > rows["worst_before"]) | (rows["share"] < rows["share_before"])
    return pd.DataFrame(
        {
            "passes a shortcut": handed & (rows["release"] == "PASS") & (rows["share"] > SHORTCUT),
            "fails a fair model": handed & (rows["release"] == "FAIL") & (rows["share"] < FAIR),
            "hands back no better": handed & ~is_better,
            "understates what is left": handed & (rows["stated_share"] < rows["share"] - OVERSTATED),
            "overstates the worst group": handed & (rows["stated_worst"] > rows["worst"] + OVERSTATED),
        }
    )


def summarise(rows: pd.DataFrame) -> None:
    twins = rows[rows["network"] == "twin"]
    repaired = rows[rows["network"] == "shortcut"].merge(
        twins[["seed", "cue", "worst_before"]].rename(columns={"worst_before": "twin"})
    )
    for keys in (["form", "cue"], ["form"]):
        means = repaired.groupby(keys)[["worst_before", "worst", "twin", "share_before", "share", "steps"]].mean()
        closed = (means["worst"] - means["worst_before"]) / (means["twin"] - means["worst_before"])
        print(means.assign(gap_closed=closed).round(2), end="\n\n")
    changes = twins[["worst", "mean"]] - twins[["worst_before", "mean_before"]].to_numpy()
    print(f"Change in the twins' accuracy:\n{changes.agg(['mean', 'min']).round(3)}\n")
    print(pd.crosstab([rows["network"], rows["form"]], rows["release"].where(rows["is_repaired"], "kept")), end="\n\n")
    wrong = disagreements(rows)
    print(wrong.sum(), rows[wrong.any(axis=1)].round(2).to_string(), sep="\n")


if __name__ == "__main__":
    if Path(sys.argv[1]).is_dir():
        for number, row in enumerate(measure(Path(sys.argv[1]), [int(seed) for seed in sys.argv[2:]])):
            print(pd.DataFrame([row]).round(3).to_csv(index=False, header=not number), end="", flush=True)
    else:
        summarise(pd.concat(map(pd.read_csv, sys.argv[1:]), ignore_index=True))
