"""How often does the audit study find the network that uses rulers, and only that one?

usage: python measurements/planted_cue.py [FIRST_SEED]

Each seed draws another clinic and trains other networks. The ruler is also judged with matching turned off.
"""

import sys
from pathlib import Path

import pandas as pd
import yaml
from linked_studies import run_for_tables

from robust_tcav.audit.judgements import confounded

SEEDS = 20


def run_seed(seed: int) -> pd.DataFrame:
    study = yaml.safe_load((Path(__file__).parents[1] / "studies" / "audit.yaml").read_text(encoding="utf-8"))
    study["concepts"]["ruler unmatched"] = study["concepts"]["ruler"] | {"match": []}
    study["classes"]["melanoma"]["rejects"].append("ruler unmatched")
    study |= {"name": f"audit-{seed}", "seed": seed}
    expectations, compared = run_for_tables(study, "expectations", "comparisons")
    return expectations.merge(compared.assign(warned=confounded(compared), seed=seed))


def main(first_seed: int) -> None:
    rows = pd.concat(run_seed(seed) for seed in range(first_seed, first_seed + SEEDS))
    answers = rows.drop_duplicates(["seed", "model", "concept"])
    keys = [answers[key].to_numpy() for key in ("concept", "model")]
    print(pd.crosstab(keys, answers["outcome"].to_numpy()).assign(warned=answers["warned"].groupby(keys).sum()))
    rows["significant"] = rows["verdict"] != "no evidence"
    print(rows.groupby(["concept", "model", "layer"])[["reliance", "alignment", "significant"]].mean().round(3))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 0)
