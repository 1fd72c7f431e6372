"""How large is the report of 5 models × 10 classes × 20 concepts, with experiments of both kinds?

usage: python measurements/large_report.py PHOTOS

It cuts the photos in PHOTOS/random into classes, concepts and negatives, and asks five small untrained networks: the
answers mean nothing, but there are as many of them as in a real study.
"""

import subprocess
import sys
from pathlib import Path
from typing import Any

import keras
from linked_studies import linked

from robust_tcav.core.files import write_json

MODELS, CLASSES, CONCEPTS, SIZE = 5, 10, 20, 20


def save_network(path: Path, seed: int) -> Path:
    keras.utils.set_random_seed(seed)
    blocks = [keras.layers.Conv2D(8, 3, 2, activation="relu", name=f"block{number}") for number in range(3)]
    head = [keras.layers.Flatten(), keras.layers.Dense(16, "relu"), keras.layers.Dense(CLASSES)]
    keras.Sequential([keras.Input((64, 64, 3)), *blocks, *head]).save(path)
    return path


def large_study(photos: Path, folder: Path, models: int, classes: int, concepts: int, size: int) -> dict[str, Any]:
    files = sorted((photos / "random").iterdir())
    sets = [linked(folder / str(n), files[n * size :][:size]) for n in range(classes + concepts)]
    model = {"pixels": [-1, 1], "layers": ["block0", "block1", "block2"]}
    return {
        "models": {f"model {n}": model | {"source": save_network(folder / f"{n}.keras", n)} for n in range(models)},
        "classes": {f"class {n}": {"path": sets[n], "label": n} for n in range(classes)},
        "concepts": {f"concept {n}": {"path": sets[classes + n], "category": f"kind {n % 4}"} for n in range(concepts)},
        "negatives": {"pool": linked(folder / "pool", files[-3 * SIZE :]), "sets": 3, "sizes": SIZE},
    }


def main(photos: Path) -> None:
    study = large_study(photos, Path("large"), MODELS, CLASSES, CONCEPTS, SIZE)
    study["experiments"] = {"embedding": {"techniques": "pca"}, "maps": {"count": 1}, "saliency": {"count": 1}}
    study["experiments"] |= {name: {} for name in ("variance", "leave_one_out", "threshold", "sort", "relative")}
    write_json(Path("large.yaml"), study)
    subprocess.run([Path(sys.executable).with_name("robust-tcav"), "run", "large.yaml"], check=True)
    print(f"{Path('reports/large/index.html').stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
