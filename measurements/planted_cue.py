"""How often does the audit study find the network that uses rulers, and only that one?

usage: python measurements/planted_cue.py [FIRST_SEED]

Each seed draws another clinic and trains other networks. The unmatched concept is judged too, and everything is judged
a second time by alignment.
"""

import sys
from pathlib import Path

import pandas as pd
import yaml
from linked_studies import run_for_tables

from robust_tcav.report.notes import confounded

SEEDS = 20
MIN_ALIGNMENT = {"conv1": 0.03, "conv2": 0.09}  # well under mottling's alignments, which are about 0.18 and 0.3


def run_seed(seed: int) -> pd.DataFrame:
    study = yaml.safe_load((Path(__file__).parents[1] / "studies" / "audit.yaml").read_text(encoding="utf-8"))
    study["classes"]["melanoma"]["rejects"].append("ruler unmatched")
    study |= {"name": f"audit-{seed}", "seed": seed}
    by_reliance, compared = run_for_tables(study, "expectations", "comparisons")
    [by_alignment] = run_for_tables(study | {"min_alignment": MIN_ALIGNMENT}, "expectations")
    return pd.concat([by_reliance, by_alignment]).merge(compared.assign(warned=confounded(compared), seed=seed))


def main(first_seed: int) -> None:
    rows = pd.concat(run_seed(seed) for seed in range(first_seed, first_seed + SEEDS))
    answers = rows.drop_duplicates(["judged_by", "seed", "model", "concept"])
    keys = [answers[key].to_numpy() for key in ("judged_by", "concept", "model")]
    print(pd.crosstab(keys, answers["outcome"].to_numpy()).assign(warned=answers["warned"].groupby(keys).sum()))
    rows["significant"] = rows["verdict"] != "no evidence"
    print(rows.groupby(["concept", "model", "layer"])[["reliance", "alignment", "significant"]].mean().round(3))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 0)
