"""How often is a meaningless concept significant, where each patient has several near-duplicate photos?

usage: python measurements/near_duplicates.py

The concepts are the weekdays of the visits, which leave no trace in a photo. Each seed draws another clinic and trains
another network, and its study is run with and without `group`.
"""

import pandas as pd
from linked_studies import run_for_tables

from robust_tcav.demos.clinic.demo import WEEKDAYS

SEEDS, PHOTOS_EACH = 30, 5
CLINIC = {"clinic": {"patients": 400, "photos_each": PHOTOS_EACH}}


def run_seed(seed: int, group: str | None) -> pd.DataFrame:
    study = {
        "name": f"duplicates-{seed}-{group}",
        "seed": seed,
        "models": {"network": {"train": {"ruler_with_class": 0.5, "pictures": 2000}, "layers": ["conv2", "conv4"]}},
        "classes": {"melanoma": CLINIC | {"where": {"diagnosis": "melanoma"}, "sample": 200, "group": group}},
        # A patient's photos are named in a row, so `count` takes 20 patients whole.
        "concepts": {day: CLINIC | {"where": {"weekday": day}, "count": 20 * PHOTOS_EACH} for day in WEEKDAYS},
        "negatives": {"pool": CLINIC, "sets": 5, "sizes": 50},
        "cavs": {"seeds": 2},
    }
    [summary] = run_for_tables(study, "summary")
    return summary.assign(group=str(group))


def main() -> None:
    summary = pd.concat(run_seed(seed, group) for seed in range(SEEDS) for group in ("patient", None))
    summary = summary.assign(
        significant=summary["p_value"] < 0.05,
        a_verdict=summary["verdict"] != "no evidence",
        interval_misses_0=~summary.eval("alignment_low <= 0 <= alignment_high"),
    )
    for keys in (["group", "layer"], ["group"]):
        groups = summary.groupby(keys)
        rates = groups[["significant", "a_verdict", "interval_misses_0", "accuracy"]].mean()
        print(rates.assign(tests=groups.size()).to_string(float_format="{:.1%}".format), end="\n\n")


if __name__ == "__main__":
    main()
