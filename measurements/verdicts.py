"""Is the verdict right for every kind of cue?

usage: python measurements/verdicts.py PHOTOS SEED... > rows.csv      to measure
       python measurements/verdicts.py rows.csv...                    to count the rows of one or more runs

PHOTOS holds the folders sea, sky, forest, street and random. For each seed, cue and network, one model is trained with
the cue on 95% of the seas and 5% of the skies, and another with it on half of each. Sea then rejects the cue, which is
given as a folder and as pairs, on other seas and skies. That is repeated with the cue in the class's images and out of
them, and at three scales of logits. At the model's own scale, the cue is also given as a folder of everyday photos, and
as a folder without negatives. The second model also gets a folder of seas alone, which says nothing about the cue.
CLASSES in the environment names two other folders to stand for sea and sky, such as "lion zebra".

The truth comes from the pixels alone: how far the cue moves the log-odds of the test seas and of the test skies, as a
share of the gap between the two classes. A model is fair if both are under 10%. It has a shortcut if their mean is over
25%, and the effect is one-sided if only one of them is.
"""

import copy
import os
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from cued_models import LAYERS, MEAN, NETWORKS, SD, Case, build_case
from cues import CUES

import robust_tcav

AGREEMENTS, SCALES = (0.95, 0.5), (0.1, 1, 10)
CLASSES = os.environ.get("CLASSES", "sea sky").split()
FAIR, SHORTCUT = 0.1, 0.25
VERDICTS = {
    "relies": "accused",
    "counts against": "accused",
    "does not rely": "cleared",
    "inconclusive": "inconclusive",
}


def true_shares(case: Case, seas: np.ndarray) -> dict[str, float]:
    gap = 2 * np.concatenate([case.log_odds(seas), case.log_odds(case.skies.without)]).std()
    return {
        key: float(np.mean(case.log_odds(images.with_cue) - case.log_odds(images.without)) / gap)
        for key, images in {"on_seas": case.seas, "on_skies": case.skies}.items()
    }


def findings(
    case: Case, seas: np.ndarray, scale: float, concepts: dict[str, object], negatives: np.ndarray | None
) -> pd.DataFrame:
    model = copy.deepcopy(case.model)
    for weight in model[-1][-1].parameters():
        weight.data *= scale
    results = robust_tcav.score(
        model,
        {"sea": seas, "sky": case.skies.without},
        concepts,
        negatives,
        rejects={"sea": list(concepts)},
        layers=LAYERS,
        labels=["sky", "sea"],
        preprocess={"mean": [MEAN] * 3, "std": [SD] * 3},
        sets=6,
        seeds=1,
    )
    rows = results.ranking.query("`class` == 'sea'")[["concept", "finding", "obstacle", "test", "share"]]
    return rows.assign(scale=scale)


def measure(photos: Path, seeds: list[int]) -> Iterator[pd.DataFrame]:
    for seed, network, cue, agreement in product(seeds, NETWORKS, CUES, AGREEMENTS):
        seed_of_cue = 100 * seed + list(CUES).index(cue)  # or else most cues would share one draw of images
        case = build_case(photos, network, cue, agreement, seed_of_cue, CLASSES)
        differs = (case.pairs.with_cue != case.pairs.without).any(axis=(1, 2, 3))  # blur leaves a blank sky alone
        pairs = {"with": case.pairs.with_cue[differs], "without": case.pairs.without[differs]}
        concepts = {"folder": case.concept, "pairs": pairs}
        for is_present in (True, False):
            seas = case.seas.with_cue if is_present else case.seas.without
            parts = [findings(case, seas, scale, concepts, case.negatives) for scale in SCALES]
            parts.append(findings(case, seas, 1, {"everyday folder": case.everyday_concept}, case.everyday_negatives))
            parts.append(findings(case, seas, 1, {"folder, no negatives": case.concept}, None))
            if agreement == 0.5:
                parts.append(findings(case, seas, 1, {"folder of seas": case.seas_alone}, case.negatives))
            keys = {"seed": seed, "network": network, "cue": cue, "agreement": agreement, "is_present": is_present}
            yield pd.concat(parts).assign(**keys, **true_shares(case, seas))


def summarise(rows: pd.DataFrame) -> None:
    shares = rows[["on_seas", "on_skies"]]
    largest = shares.abs().max(axis=1)
    truths = {"fair": largest < FAIR, "shortcut": shares.mean(axis=1).abs() > SHORTCUT, "one-sided": largest > SHORTCUT}
    rows["truth"] = np.select(list(truths.values()), list(truths), "between")
    rows["verdict"] = rows["finding"].map(VERDICTS)
    rows.loc[rows["obstacle"] == "unknown head", "verdict"] = "cleared with head"  # the models return bare logits
    cases = rows.groupby(["seed", "network", "cue", "agreement", "is_present", "concept"])["finding"].agg(
        ["nunique", "size"]
    )
    cases = cases[cases["size"] == len(SCALES)]
    print(f"The scale of the logits changes the finding in {(cases['nunique'] > 1).sum()} of {len(cases)} cases.\n")
    rows = rows[rows["scale"] == 1]
    for keys in (["truth", "concept"], ["truth", "concept", "network"], ["truth", "concept", "is_present"]):
        print(pd.crosstab([rows[key] for key in keys], rows["verdict"], margins=True).to_string(), end="\n\n")
    print(pd.crosstab([rows["truth"], rows["concept"]], rows["obstacle"]).to_string(), end="\n\n")
    is_cleared = rows["truth"].isin(["shortcut", "one-sided"]) & rows["verdict"].str.startswith("cleared")
    is_accused = (rows["truth"] == "fair") & (rows["verdict"] == "accused")
    print(f"Wrong verdicts:\n{rows[is_cleared | is_accused].round(2).to_string()}")


if __name__ == "__main__":
    if Path(sys.argv[1]).is_dir():
        for number, part in enumerate(measure(Path(sys.argv[1]), [int(seed) for seed in sys.argv[2:]])):
            print(part.to_csv(index=False, header=not number), end="", flush=True)
    else:
        summarise(pd.concat(map(pd.read_csv, sys.argv[1:]), ignore_index=True))
