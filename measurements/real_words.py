"""On real data, which words does a scan find, and how long does it take?

usage: python measurements/real_words.py FOLDER OUTPUT

FOLDER is as for real_shortcuts.py. The script holds out 100 images of each class, and tunes three ResNet-18s with
different seeds on at most 150 of the others. It scans each in a study of its own. They share a data folder, so only the
first scan is cold. OUTPUT is a new folder. Run it alone on the machine, after the describer has been downloaded.
"""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from real_shortcuts import as_tensor, files_by_class, run, study_for, tuned

from robust_tcav.backends.hub_files import HUB
from robust_tcav.backends.torch.describer import CPU_BATCH, ImageTextModel
from robust_tcav.images.random_crops import USUAL_CROPS
from robust_tcav.pipeline.paths import DATA_VARIABLE
from robust_tcav.words.settings import DEFAULT
from robust_tcav.words.vocabulary import built_in_words

SCANNED, MOST_TRAINED, SEEDS = 100, 150, 3
LAYERS = ["taps.layer2_1", "taps.layer3_0", "taps.layer4_0"]  # the defaults for a ResNet-18
TIMED_BATCHES = 10


def seconds_for(count: int, one_batch: Callable[[], object]) -> float:
    """For so many items, from a few batches."""
    one_batch()
    start = time.monotonic()
    for _ in range(TIMED_BATCHES):
        one_batch()
    return (time.monotonic() - start) * count / (TIMED_BATCHES * CPU_BATCH)


@torch.no_grad()
def bare_seconds(network: torch.nn.Module, files: list[Path]) -> dict[str, float]:
    """Forward passes alone, without reading a file."""
    describer = ImageTextModel(DEFAULT.removeprefix(HUB), None, may_use_gpu=False)
    crops = [Image.open(file).convert("RGB").resize((224, 224)) for file in files[:CPU_BATCH]]
    inputs = as_tensor(files[:CPU_BATCH])
    return {
        "crops": seconds_for(USUAL_CROPS, lambda: describer.of_images(crops)),
        "words": seconds_for(len(built_in_words()), lambda: describer.of_texts(built_in_words()[:CPU_BATCH])),
        "model": seconds_for(len(files), lambda: network(inputs)),
    }


if __name__ == "__main__":
    if len(sys.argv) != 3 or Path(sys.argv[2]).exists():
        sys.exit(__doc__)
    output = Path(sys.argv[2]).absolute()
    os.environ[DATA_VARIABLE] = str(output / "data")
    rng = np.random.default_rng(0)
    shuffled = {name: list(rng.permutation(files)) for name, files in files_by_class(Path(sys.argv[1])).items()}
    scanned = {name: files[:SCANNED] for name, files in shuffled.items()}
    for seed in range(SEEDS):
        torch.manual_seed(seed)
        trained = tuned([list(rng.permutation(files[SCANNED:]))[:MOST_TRAINED] for files in shuffled.values()])
        study = study_for(trained, scanned, folder := output / f"seed-{seed}") | {"experiments": ["scan"]}
        study["models"]["resnet18"]["layers"] = LAYERS
        start = time.monotonic()
        rows = run(study, "scan", folder).tables["scan"]
        print(f"seed {seed}: {time.monotonic() - start:.0f} s")
        columns = ["class", "words", "finding", "reliance", "reliance_low", "share"]
        print(rows.query("rank <= 3")[columns].round(2).to_string(index=False), flush=True)
    bare = bare_seconds(trained, [file for files in scanned.values() for file in files])
    print("bare passes:", {name: round(seconds) for name, seconds in bare.items()})
