"""Do a box and masks round a planted cue give its true effect, and is the same box elsewhere cleared?

usage: python measurements/planted_regions.py PHOTOS SEED

The models are those of verdicts.py, and every sea has the cue. The truth is how far the cue moves the log-odds of the
seas and of the skies. The studies have no negatives.
"""

import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import pandas as pd
from cued_models import LAYERS, MEAN, NETWORKS, SD, build_case
from verdicts import AGREEMENTS

import robust_tcav

CUES = ("watermark", "tag", "ruler")
BOXES = {
    "box": {"box": [0, 7 / 8, 1, 1]},
    "box elsewhere": {"box": [0, 0, 1, 1 / 8]},
}  # of the ruler, which keeps its place


def measure(photos: Path, seed: int) -> Iterator[pd.DataFrame]:
    for network, cue, agreement in product(NETWORKS, CUES, AGREEMENTS):
        case = build_case(photos, network, cue, agreement, seed)
        seas = case.seas.with_cue
        concepts = {"masks": {"masks": (seas != case.seas.without).any(axis=3), "found_in": seas}}
        concepts |= BOXES if cue == "ruler" else {}
        results = robust_tcav.score(
            case.model,
            {"sea": seas, "sky": case.skies.without},
            concepts,
            rejects={"sea": list(concepts)},
            layers=LAYERS,
            labels=["sky", "sea"],
            head="softmax",
            preprocess={"mean": [MEAN] * 3, "std": [SD] * 3},
            seeds=1,
        )
        truth = {
            key: (case.log_odds(images.with_cue) - case.log_odds(images.without)).mean()
            for key, images in {"on_seas": case.seas, "on_skies": case.skies}.items()
        }
        rows = results.ranking.query("`class` == 'sea'")[
            ["concept", "finding", "test", "photos", "reliance", "min_reliance"]
        ]
        yield rows.assign(network=network, cue=cue, agreement=agreement, **truth)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    table = pd.concat(measure(Path(sys.argv[1]), int(sys.argv[2])))
    table["of_truth"] = table["reliance"] / table["on_seas"].where(table["test"] == "cover", table["on_skies"])
    print(table.sort_values(["agreement", "concept"]).round(2).to_string(index=False))
