"""How often does each test take 50 random photos for a concept?

usage: python measurements/meaningless_concepts.py PHOTOS

PHOTOS holds the folders zebra, striped and random. Each round shuffles the random photos into 10 negative sets and as
many disjoint concepts as the rest allow, and runs the whole workflow.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from linked_studies import linked, run_study

ROUNDS, SETS, SIZE = 5, 10, 50


def run_round(photos: Path, number: int) -> pd.DataFrame:
    files, name = sorted((photos / "random").iterdir()), f"meaningless-{number}"
    files = [files[index] for index in np.random.default_rng(number).permutation(len(files))]
    starts = range(SETS * SIZE, len(files) - SIZE + 1, SIZE)
    concepts = {f"r{start}": linked(Path(name, str(start)), files[start : start + SIZE]) for start in starts}
    return run_study(
        name,
        photos,
        "summary",
        concepts=concepts | {"striped": {"path": photos / "striped", "count": SIZE}},
        negatives={"pool": linked(Path(name, "pool"), files[: SETS * SIZE]), "sets": SETS, "sizes": SIZE},
        cavs={"methods": ["mean", "sgd"], "seeds": 1},
    )


def main(photos: Path) -> None:
    summary = pd.concat(run_round(photos, number) for number in range(ROUNDS))
    summary = summary.assign(
        kind=np.where(summary["concept"] == "striped", "striped", "meaningless"),
        permutation_test=summary["p_value"] < 0.05,
        t_test=summary["p_ttest"] < 0.05,
        a_verdict=summary["verdict"] != "no evidence",
        raises=summary["verdict"] == "raises",
        interval_covers_0=summary.eval("alignment_low <= 0 <= alignment_high"),
        near_chance=summary["accuracy"] < 0.6,
    )
    for keys in (["kind", "method", "layer"], ["kind", "method"]):
        groups = summary.groupby(keys)
        rates = groups[list(summary.loc[:, "permutation_test":])].mean().assign(tests=groups.size())
        print(rates.to_string(float_format="{:.1%}".format), end="\n\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
