"""How often does a class seem to rely on a concept that has nothing to do with it?

usage: python measurements/unrelated_concepts.py PHOTOS

PHOTOS holds the folders named below, and random. Each round draws other class photos, concept photos and negatives.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from linked_studies import linked, run_for_tables

ROUNDS, RANDOM_CONCEPTS, SETS, SIZE = 3, 17, 10, 50
LABELS = {"zebra": 340, "lion": 291, "horse": 339}  # ImageNet's nearest to a horse is the sorrel
UNRELATED = ["street", "sea", "sky", "dotted"]
LINES = ["striped", "banded", "chequered", "zigzagged"]  # unrelated to all but the zebra


def run_round(photos: Path, number: int) -> pd.DataFrame:
    def some(folder: str) -> dict[str, object]:
        return {"path": photos / folder, "sample": SIZE}

    files, name = np.random.default_rng(number).permutation(sorted((photos / "random").iterdir())), f"round-{number}"
    draws = files[SETS * SIZE :][: RANDOM_CONCEPTS * SIZE].reshape(RANDOM_CONCEPTS, SIZE)
    random = {f"random {index}": linked(Path(name, str(index)), draw) for index, draw in enumerate(draws)}
    classes = {
        animal: some(animal) | {"label": label, "concepts": [*random, *UNRELATED, *LINES * (animal != "zebra")]}
        for animal, label in LABELS.items()
    }
    study = {
        "name": name,
        "seed": number,
        "models": {"resnet18": "hf://timm/resnet18.a1_in1k"},
        "classes": classes,
        "concepts": random | {concept: some(concept) for concept in UNRELATED + LINES},
        "negatives": {"pool": linked(Path(name, "pool"), files[: SETS * SIZE]), "sets": SETS, "sizes": SIZE},
    }
    return run_for_tables(study, "ranking")[0]


def main(photos: Path) -> None:
    ranking = pd.concat((run_round(photos, number) for number in range(ROUNDS)), ignore_index=True)
    kind = np.where(ranking["concept"].str.startswith("random"), "random", "unrelated")
    print(pd.crosstab(kind, ranking["finding"], margins=True))
    print(pd.crosstab(kind, ranking["obstacle"]))
    print(ranking[ranking["finding"].isin(["relies", "counts against"])].round(2).to_string())


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
