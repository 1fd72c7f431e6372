"""Does a scan name a planted background, and leave alone a model that never learned it?

usage: python measurements/planted_backgrounds.py PHOTOS [SEED...]

A horse or a lion is pasted on a background. For each kind of background, a shortcut model is trained with that kind
behind 95% of the horses and 5% of the lions, and its fair twin with it behind half of each. The other backgrounds are
everyday photos. Both are scanned on the same new images, which are like the shortcut model's training set. That is the
harder test of the twin, since the background goes with the class there too.

Each model also gets a release check that rejects the first of the right words. The truth is the effect of exchanging
the background in the pixels, as a share of the class's gap.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image
from real_shortcuts import SCALING, tuned

import robust_tcav

SIDE, SUBJECT = 224, 120  # pixels
LAYER = "taps.layer3_0"  # the default for a ResNet-18
TRAINED, SCANNED = slice(30), slice(30, None)  # of each folder's photos
TRAINING_IMAGES, SCANNED_IMAGES = 240, 80  # of each class
AGREEMENT = {"shortcut": 0.95, "fair": 0.5}
# The words that are right for each folder. A model chose them from the vocabulary before any scan had run.
RIGHT_WORDS = {
    "forest": "a forest, a pine forest, a jungle, a forest floor, trees, treetops, a tree trunk, green foliage",
    "sea": "the sea, waves, a water surface, a coast, a beach, sea foam, a rocky shore, clear blue water, deep water",
    "sky": "the sky, a blue sky, an overcast sky, a grey sky, clouds, storm clouds",
    "street": "a street, an alley, a city, a building, a facade, a pavement, a shop front",
    "dotted": "dots, spots, circles, a coloured dot",
    "chequered": "a chequered pattern, squares, a grid, tartan, a transparency grid",
    "banded": "stripes, thick stripes, thin stripes, parallel lines",
    "zigzagged": "zigzags, wavy lines",
}


def one_of(files: list[Path], side: int, rng: np.random.Generator) -> Image.Image:
    """Most of a random photo."""
    index, left, top = rng.random(3)
    photo = Image.open(files[int(index * len(files))]).convert("RGB")
    box = np.array([left, top, left + 9, top + 9]) / 10 * (2 * photo.size)
    return photo.resize((side, side), Image.Resampling.BILINEAR, tuple(box))


def composites(photos: Path, subject: str, kind: str, part: slice, count: int, seed: int) -> list[list[Image.Image]]:
    """The same subjects twice: on everyday photos, and on this kind of background."""
    rng = np.random.default_rng([seed, subject == "horse", part.start or 0])
    animals, of_kind = (sorted((photos / folder).iterdir())[part] for folder in (subject, kind))
    everyday = sorted((photos / "random").iterdir())
    sides: list[list[Image.Image]] = [[], []]
    for _ in range(count):
        animal = one_of(animals, SUBJECT, rng)
        corner = tuple(rng.integers(SIDE - SUBJECT, size=2).tolist())
        for side, background in zip(sides, (one_of(everyday, SIDE, rng), one_of(of_kind, SIDE, rng)), strict=True):
            background.paste(animal, corner)
            side.append(background)
    return sides


def mixed(sides: list[list[Image.Image]], share: float) -> list[Image.Image]:
    """With this share of them on the planted background."""
    count = round(share * len(sides[0]))
    return [*sides[1][:count], *sides[0][count:]]


def as_seen(images: list[Image.Image]) -> torch.Tensor:
    return torch.tensor((np.stack(images) / 255 - SCALING["mean"]) / SCALING["std"]).float().movedim(3, 1)


def trained(photos: Path, kind: str, agreement: float, seed: int) -> torch.nn.Module:
    """Horse is its class 1."""
    horses = mixed(composites(photos, "horse", kind, TRAINED, TRAINING_IMAGES, seed), agreement)
    lions = mixed(composites(photos, "lion", kind, TRAINED, TRAINING_IMAGES, seed), 1 - agreement)
    torch.manual_seed(seed)
    return tuned([lions, horses], as_seen)


def true_share(model: torch.nn.Module, horses: list[list[Image.Image]], lions: list[list[Image.Image]]) -> float:
    with torch.no_grad():
        plain, planted, others = (model(as_seen(side)).diff().mean() for side in (*horses, lions[0]))
    return float((planted - plain) / (planted - others))


def measured(photos: Path, kind: str, training: str, seed: int) -> dict[str, object]:
    model = trained(photos, kind, AGREEMENT[training], seed)
    horses, lions = (composites(photos, subject, kind, SCANNED, SCANNED_IMAGES, seed) for subject in ("horse", "lion"))
    classes = {"horse": mixed(horses, AGREEMENT["shortcut"]), "lion": mixed(lions, 1 - AGREEMENT["shortcut"])}
    network = robust_tcav.Model(model, labels=["lion", "horse"], size=SIDE, head="softmax", preprocess=SCALING)
    found = robust_tcav.scan(network, classes, layers=LAYER)
    concept = {kind: {"words": RIGHT_WORDS[kind].partition(",")[0]}}
    checked = robust_tcav.score(network, classes, concept, layers=LAYER, rejects={"horse": kind}, seeds=1)
    verdict = checked.ranking.query("`class` == 'horse'").iloc[0]
    rows = found.tables["scan"].query("`class` == 'horse'")
    right = rows[rows["words"].isin(RIGHT_WORDS[kind].split(", "))]
    return {
        "kind": kind,
        "training": training,
        "seed": seed,
        "truth": true_share(model, horses, lions),
        "share": right["share"].max(),
        "in top three": bool((right["rank"] <= 3).any()),
        "relies": bool((right["finding"] == "relies").any()),
        "any relied on": bool((rows["finding"] == "relies").any()),
        "rejected": verdict["finding"],
        "by": f"{verdict['test']} {verdict['share']:.2f}",
        "obstacle": verdict["obstacle"],
        "top three": ", ".join(rows["words"][:3]),
    }


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    seeds = [int(seed) for seed in sys.argv[2:]] or [0]
    cases = [(kind, training, seed) for kind in RIGHT_WORDS for training in AGREEMENT for seed in seeds]
    table = pd.DataFrame(measured(Path(sys.argv[1]), *case) for case in cases)
    print(table.round(2).to_string(index=False))
    print(table.groupby("training")[["in top three", "relies", "any relied on"]].sum())
    print(pd.crosstab(table["training"], table["rejected"]))
