"""On real data, does a repair from words help in unusual places, and how long does it take?

usage: python measurements/real_repair.py CLONE OUTPUT SEED...

CLONE is that of github.com/alinlab/BAR. The script holds out 60 of each class's images in train/, and for each seed
tunes the last stack of a ResNet-18 on the others. A study then repairs it from words for the places that BAR's authors
name. Its test set is test/, which has the same actions in other places.

The control trains the same layers further on the same images, in a plain loop of as many epochs as the model had. The
studies share a data folder in OUTPUT, so only the first runs the describer. Run it alone on the machine.
"""

import inspect
import os
import re
import shutil
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from real_shortcuts import SCALING, files_by_class, run
from trainable_resnet import BATCH, LAYERS, ResNet, train

from robust_tcav.pipeline.paths import DATA_VARIABLE

PLACES = {
    "climbing": "a rock wall",
    "diving": "underwater",
    "fishing": "a water surface",
    "racing": "a paved race track",
    "throwing": "a playing field",
    "pole vaulting": "the sky",
}
HELD_OUT, EPOCHS, SIDE = 60, 3, 160
LOADER = "from trainable_resnet import ResNet\n\n\ndef build():\n    return ResNet({classes})\n"

ByClass = dict[str, list[Path]]


def as_tensor(files: list[Path]) -> torch.Tensor:
    images = [Image.open(file).convert("RGB").resize((SIDE, SIDE), Image.Resampling.BILINEAR) for file in files]
    return torch.tensor((np.stack(images) / 255 - SCALING["mean"]) / SCALING["std"]).float().movedim(3, 1)


def labelled(images: ByClass) -> tuple[list[Path], torch.Tensor]:
    labels = [label for label, name in enumerate(PLACES) for _ in images[name]]
    return [file for name in PLACES for file in images[name]], torch.tensor(labels)


@torch.no_grad()
def in_batches(function: Any, files: list[Path]) -> torch.Tensor:
    return torch.cat([function(as_tensor(files[start : start + BATCH])) for start in range(0, len(files), BATCH)])


def accuracy(model: torch.nn.Module, images: ByClass) -> float:
    """With each class counted equally."""
    files, labels = labelled(images)
    is_right = in_batches(model, files).argmax(1) == labels
    return float(np.mean([is_right[labels == label].float().mean() for label in range(len(PLACES))]))


def linked(images: ByClass, folder: Path) -> dict[str, str]:
    for name, files in images.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        for file in files:
            if not (link := folder / name / file.name).exists():
                link.symlink_to(file.absolute())
    return {name: str(folder / name) for name in PLACES}


def study_for(parts: dict[str, ByClass], output: Path, weights: Path) -> dict[str, Any]:
    shutil.copy(inspect.getfile(ResNet), output)
    (output / "network.py").write_text(LOADER.format(classes=len(PLACES)))
    folders = {part: linked(images, output / part) for part, images in parts.items()}
    model = {"source": "network.py:build", "weights": str(weights), "labels": list(PLACES), "layers": LAYERS}
    model |= {"head": "softmax", "size": SIDE, "preprocess": SCALING, "resize": "stretch"}
    classes = {name: {"path": folders["held out"][name], "concepts": [PLACES[name]]} for name in PLACES}
    return {
        "models": {"resnet18": model},
        "classes": classes,
        "concepts": {words: {"words": words} for words in PLACES.values()},
        "cavs": {"seeds": 1},
        "repair": {"concepts": list(PLACES.values()), "train": folders["train"], "test": folders["test"]},
    }


def seconds_of(stage: str, output: Path) -> float:
    log = max((output / "data/logs" / stage).iterdir(), key=lambda file: file.stat().st_mtime)
    [seconds] = re.findall(r"done in ([\d.]+) s", log.read_text())
    return float(seconds)


def measure(parts: dict[str, ByClass], features: torch.Tensor, output: Path, seed: int) -> None:
    torch.manual_seed(seed)
    files, labels = labelled(parts["train"])
    steps = EPOCHS * len(files) // BATCH
    model = ResNet(len(PLACES)).requires_grad_(False)
    train({model.layer4: 2e-4, model.fc: 3e-3}, lambda batch: model.last_stack(features[batch]), labels, steps)
    torch.save(model.state_dict(), weights := output / f"seed-{seed}.pt")
    row = {"seed": seed, "before": accuracy(model, parts["test"])}

    start = time.monotonic()
    results = run(study_for(parts, output, weights), f"repair-{seed}", output)
    row["study seconds"] = time.monotonic() - start
    row["tuning seconds"] = seconds_of("repair_model", output)
    row["testing seconds"] = seconds_of("assess_repair", output)
    print(results)
    row["tuned"] = results.tables["repair"].query("measure == 'mean test accuracy'")["after"].item()
    if (saved := output / f"reports/repair-{seed}/models/resnet18.pt").exists():
        repaired = ResNet(len(PLACES))
        repaired.load_state_dict(torch.load(saved))
        row["handed back"] = accuracy(repaired, parts["test"])

    start = time.monotonic()
    rates = {model.layer3: 2e-4, model.layer4: 2e-4, model.fc: 2e-4}
    train(rates, lambda batch: model(as_tensor([files[number] for number in batch])), labels, steps)
    row["control seconds"] = time.monotonic() - start
    row["control"] = accuracy(model, parts["test"])
    print({key: round(value, 3) for key, value in row.items()}, flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    clone = Path(sys.argv[1])
    folder = Path(sys.argv[2]).absolute()
    folder.mkdir(exist_ok=True)
    os.environ[DATA_VARIABLE] = str(folder / "data")
    rng = np.random.default_rng(0)
    shuffled = {name: list(rng.permutation(files)) for name, files in files_by_class(clone / "train").items()}
    sets = {
        "held out": {name: files[:HELD_OUT] for name, files in shuffled.items()},
        "train": {name: files[HELD_OUT:] for name, files in shuffled.items()},
        "test": files_by_class(clone / "test"),
    }
    first_stacks = in_batches(ResNet(len(PLACES)).first_stacks, labelled(sets["train"])[0])
    for given in sys.argv[3:]:
        measure(sets, first_stacks, folder, int(given))
