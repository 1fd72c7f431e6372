"""On real data, does a discovered component keep its finding when it is named as a concept?

usage: python measurements/real_shortcuts.py FOLDER OUTPUT [SEED]

FOLDER has a subfolder of images for each class, or files that are named CLASS_NUMBER.jpg, as in train/ of
github.com/alinlab/BAR. The script holds out 80 images of each class, tunes the last stack of a ResNet-18 on at most 300
of the others, and discovers components in the held-out ones. A second study then names each class's two largest
components as concepts, with any others that it relies on. OUTPUT is a new folder for both studies and their reports.
"""

import inspect
import json
import shutil
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from cued_models import ResNet18
from PIL import Image

import robust_tcav

HELD_OUT, MOST_TRAINED, EPOCHS, BATCH, FROZEN_BLOCKS, SIDE = 80, 300, 3, 32, 6, 224
SCALING = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
LAYERS = ["taps.layer2_1", "taps.layer3_1", "taps.layer4_0"]
ALWAYS_TESTED = 2
LOADER = """
from pathlib import Path

import torch
from resnet18 import ResNet18


def load():
    network = ResNet18()
    network.weights = torch.load(Path(__file__).with_name("weights.pt"))
    return network
"""


def files_by_class(folder: Path) -> dict[str, list[Path]]:
    by_class = defaultdict(list)
    for file in sorted(folder.rglob("*.jpg")):
        by_class[file.stem.rpartition("_")[0] if file.parent == folder else file.parent.name].append(file)
    return dict(by_class)


def as_tensor(files: list[Path]) -> torch.Tensor:
    images = [Image.open(file).convert("RGB").resize((SIDE, SIDE), Image.Resampling.BILINEAR) for file in files]
    return torch.tensor((np.stack(images) / 255 - SCALING["mean"]) / SCALING["std"]).float().movedim(3, 1)


def tuned(training: list[list[Any]], read: Callable[[list[Any]], torch.Tensor] = as_tensor) -> ResNet18:
    """`training` has the images of each class, which `read` turns into the network's input."""
    network = ResNet18()
    network.weights |= {"fc.weight": torch.zeros(len(training), 512), "fc.bias": torch.zeros(len(training))}
    files = [file for of_class in training for file in of_class]
    labels = torch.tensor([label for label, of_class in enumerate(training) for _ in of_class])
    batches = (read(files[start : start + BATCH]) for start in range(0, len(files), BATCH))
    features = torch.cat([network.up_to(batch, FROZEN_BLOCKS) for batch in batches])
    last_stack = [value for key, value in network.weights.items() if key.startswith("layer4") and "conv" in key]
    head = [network.weights["fc.weight"], network.weights["fc.bias"]]
    groups = [{"params": [value.requires_grad_() for value in part]} for part in (last_stack, head)]
    optimiser = torch.optim.Adam(groups, fused=True)
    steps = [batch for _ in range(EPOCHS) for batch in torch.randperm(len(files)).split(BATCH)]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, [3e-4, 1e-2], total_steps=len(steps))
    for batch in steps:
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(network.after(features[batch], FROZEN_BLOCKS), labels[batch]).backward()
        optimiser.step()
        schedule.step()
    network.weights = {key: value.detach() for key, value in network.weights.items()}
    return network


def study_for(network: ResNet18, classes: dict[str, list[Path]], output: Path) -> dict[str, Any]:
    """Save the model and link the images, as a study takes them."""
    for name, files in classes.items():
        (output / name).mkdir(parents=True)
        for number, file in enumerate(files):
            (output / name / f"{number:02}.jpg").symlink_to(file.absolute())
    torch.save(network.weights, output / "weights.pt")
    shutil.copy(inspect.getfile(ResNet18), output)
    (output / "network.py").write_text(LOADER)
    model = {"source": "network.py:load", "labels": list(classes), "layers": LAYERS, "head": "softmax"}
    model |= {"size": SIDE, "preprocess": SCALING, "resize": "stretch"}
    return {"models": {"resnet18": model}, "classes": {name: name for name in classes}, "cavs": {"seeds": 1}}


def run(study: dict[str, Any], name: str, output: Path) -> robust_tcav.Results:
    (file := output / f"{name}.yaml").write_text(json.dumps(study))
    return robust_tcav.run(file, folder=output)


def compare(study: dict[str, Any], output: Path) -> None:
    found = run(
        study | {"describer": False, "experiments": {"discover": {"layers": [LAYERS[1]]}}}, "find", output
    ).tables["discover"]
    chosen = found.query("finding == 'relies' or rank <= @ALWAYS_TESTED").copy()
    chosen["concept"] = chosen["class"] + " " + chosen["component"].astype(str)
    concepts = {row.concept: {"component": f"reports/find/{row.concept_file}"} for row in chosen.itertuples()}
    classes = {name: {"path": name, "concepts": list(rows["concept"])} for name, rows in chosen.groupby("class")}
    later = run(study | {"classes": classes, "concepts": concepts}, "confirm", output).ranking
    table = chosen.merge(later, on=["class", "concept"], suffixes=("", "_as_concept"))
    columns = ["concept", "share", "negatives_share", "area", "test", "reliance", "reliance_as_concept", "min_reliance"]
    print(table[[*columns, "finding", "finding_as_concept"]].round(2).to_string(index=False))
    print(pd.crosstab(table["finding"], table["finding_as_concept"]))


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4) or Path(sys.argv[2]).exists():
        sys.exit(__doc__)
    seed = int(sys.argv[3]) if sys.argv[3:] else 0
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    shuffled = {name: list(rng.permutation(files)) for name, files in files_by_class(Path(sys.argv[1])).items()}
    trained = tuned([files[HELD_OUT:][:MOST_TRAINED] for files in shuffled.values()])
    folder = Path(sys.argv[2]).absolute()
    compare(study_for(trained, {name: files[:HELD_OUT] for name, files in shuffled.items()}, folder), folder)
