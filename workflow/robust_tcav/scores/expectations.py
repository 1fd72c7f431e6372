"""Whether a model does what an expert expects of it."""

import numpy as np
import pandas as pd

from robust_tcav.scores.design import FEWEST_SCORED

NEAR_CHANCE = 0.6  # accuracy: about one standard error above chance, with the usual 33 held-out photos
QUESTION = ["model", "class", "concept"]
EXPECTATION_COLUMNS = [
    *QUESTION,
    *("layer", "method", "negative_size", "expectation", "min_alignment"),
    *("alignment", "alignment_low", "alignment_high", "accuracy", "verdict"),
    *("obstacle", "layer_outcome", "outcome", "judgement"),
]
JUDGEMENTS = {
    "expects": {"above": "agrees", "below": "disagrees", "inconclusive": "inconclusive"},
    "rejects": {"above": "disagrees", "below": "agrees", "inconclusive": "inconclusive"},
}


def judged(rows: pd.DataFrame) -> pd.DataFrame:
    """`rows` are those of the summary, one per question and layer, with `expectation`, `min_alignment` and
    `scored_photos`.

    An expected concept must raise its class. A rejected one may neither raise nor lower it.
    """
    low, high, minimum = rows["alignment_low"], rows["alignment_high"], rows["min_alignment"]
    rejected = rows["expectation"] == "rejects"
    raises = (rows["verdict"] == "raises") & (low > minimum)
    lowers = (rows["verdict"] == "lowers") & (high < -minimum)
    is_above = raises | (lowers & rejected)
    looks_below = (high < minimum) & ((low > -minimum) | ~rejected)
    obstacle = _obstacles(rows).where(looks_below)
    is_below = looks_below & obstacle.isna()

    def at_any_layer(marks: pd.Series) -> pd.Series:
        return marks.groupby([rows[key] for key in QUESTION]).transform("any")

    decided = [at_any_layer(is_above) & ~at_any_layer(lowers & ~rejected), ~at_any_layer(~is_below)]
    outcome = np.select(decided, ["above", "below"], "inconclusive")
    return rows.assign(
        obstacle=obstacle,
        layer_outcome=np.select([is_above, is_below], ["above", "below"], "inconclusive"),
        outcome=outcome,
        judgement=[JUDGEMENTS[kind][word] for kind, word in zip(rows["expectation"], outcome, strict=True)],
    )[EXPECTATION_COLUMNS]


def _obstacles(rows: pd.DataFrame) -> pd.Series:
    """Why a small interval may not mean a small effect."""
    cases = {
        "zero gradient": rows["gradient_agreement"] == 0,
        "few class photos": rows["scored_photos"] < FEWEST_SCORED,
        # Noise lengthens a CAV, which shrinks its alignment and the interval alike. The test does not use the CAV.
        "noisy CAV": (rows["verdict"] != "no evidence") & (rows["accuracy"] < NEAR_CHANCE),
    }
    return pd.DataFrame(cases).idxmax(axis="columns").where(np.any(list(cases.values()), axis=0))
