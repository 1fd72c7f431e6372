"""How often do the tests and the interval mistake 50 random photos for a concept?

usage: python measurements/meaningless_concepts.py CLASS_FOLDER LABEL RANDOM_FOLDER

Runs ResNet-18 in the working directory. The random folder needs well over 300 photos.
"""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from robust_tcav.blocks import Matrix
from robust_tcav.cavs.fitting import fit_cavs
from robust_tcav.cavs.methods import METHODS
from robust_tcav.files import write_json
from robust_tcav.pipeline.model import ExtractedModel
from robust_tcav.pipeline.plan import Plan
from robust_tcav.scores.runs import Runs
from robust_tcav.scores.significance import LEVEL, permutation_test, t_test
from robust_tcav.scores.slopes import Slopes
from robust_tcav.store import Store

LAYERS = ["stack2_block1_out", "stack3_block0_out"]
TRIALS, SETS, SIZE = 200, 5, 50
FITTERS = {name: METHODS[name]() for name in ("mean", "sgd", "svm", "logistic", "median")}


def extract(class_folder: Path, label: int, random_folder: Path) -> ExtractedModel:
    """Put all the random photos in the store, as one negative set."""
    study = {
        "models": {"resnet18": {"source": "hf://timm/resnet18.a1_in1k", "layers": LAYERS}},
        "classes": {"class": {"path": class_folder, "label": label}},
        "concepts": {"unused": class_folder},
        "negatives": {"folders": [random_folder]},
    }
    write_json(study_file := Path("meaningless.yaml"), study)
    model = Plan(study_file, {}).models["resnet18"]
    command = Path(sys.executable).with_name("robust-tcav")
    subprocess.run([command, "run", study_file, model.extraction.output], check=True)
    return ExtractedModel(model)


def trial(activations: Matrix, photos: list[str], slopes: Slopes, seed: int) -> Iterator[dict[str, object]]:
    concept, *negatives = np.random.default_rng(seed).permutation(len(photos))[: (SETS + 1) * SIZE].reshape(-1, SIZE)

    def runs_of(firsts: list[np.ndarray]) -> dict[str, Runs]:
        runs = {name: Runs(slopes) for name in FITTERS}
        for index, pair in enumerate(zip(firsts, negatives, strict=True)):
            sides = [[photos[row] for row in rows] for rows in pair]
            for name, cavs in fit_cavs(activations[np.concatenate(pair), :], *sides, FITTERS, 1, 0.33).items():
                runs[name].add(index, cavs, *sides)
        return runs

    controls = runs_of([negatives[-1], *negatives[:-1]])
    for name, runs in runs_of([concept] * SETS).items():
        low, high = runs.interval(seed)
        _, p_value = permutation_test(*(side.mean(axis=1) for side in runs.projections()), 1999, seed)
        yield {
            "method": name,
            "p_value below 0.05": p_value < LEVEL,
            "p_ttest below 0.05": t_test(runs.values("score"), controls[name].values("score")) < LEVEL,
            "interval covers 0": low <= 0 <= high,
        }


def main(class_folder: str, label: str, random_folder: str) -> None:
    model = extract(Path(class_folder), int(label), Path(random_folder))
    store, class_photos = Store(model.extraction.store), list(model.selection.classes["class"].files)
    photos = [photo for photo in model.selection.paths() if photo not in class_photos]
    rows = []
    for layer in LAYERS:
        activations = store.activations(layer).rows(photos)[:, :]
        gradients = store.gradients(layer, int(label), "log_odds").rows(class_photos)[:, :]
        slopes = Slopes(gradients, np.ones(len(class_photos)), activations, photos)
        rows += [{"layer": layer} | row for seed in range(TRIALS) for row in trial(activations, photos, slopes, seed)]
    print(pd.DataFrame(rows).groupby(["layer", "method"], sort=False).mean().to_string(float_format="{:.1%}".format))


if __name__ == "__main__":
    main(*sys.argv[1:])
