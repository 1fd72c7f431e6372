"""Whether a model does what an expert expects of it."""

import numpy as np
import pandas as pd

from robust_tcav.scores.columns import INTERVAL, QUESTION
from robust_tcav.scores.design import FEWEST_SCORED
from robust_tcav.scores.findings import COUNTS_AGAINST, DOES_NOT_RELY, RELIES, layer_findings

NEAR_CHANCE = 0.6  # accuracy: about one standard error above chance, with the usual 33 held-out photos
EXPECTATION_COLUMNS = [
    *QUESTION,
    *("layer", "method", "negative_size", "expectation", "min_alignment"),
    *("alignment", "alignment_low", "alignment_high", "accuracy", "verdict"),
    *("obstacle", "layer_outcome", "outcome", "judgement", "judged_by", "min_reliance", *INTERVAL),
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
    is_split = _at_any_layer(rows, lowers & ~rejected)
    decided = [_at_any_layer(rows, is_above) & ~is_split, ~_at_any_layer(rows, ~is_below)]
    return _with_judgements(rows, "alignment", [is_above, is_below], decided, obstacle)


def judged_by_reliance(rows: pd.DataFrame, reliance: pd.DataFrame, ranking: pd.DataFrame) -> pd.DataFrame:
    """`rows` are as for `judged`. For a rejected stamp, the direct test counts too."""
    decided = ranking[[*QUESTION, "finding", "min_reliance", "obstacle", "stamp_changes_answers", "cleared_by_stamp"]]
    rows = rows.merge(reliance[[*QUESTION, "layer", *INTERVAL, "chance", "detected", "class_level"]]).merge(decided)
    rejected, of_layer = rows["expectation"] == "rejects", layer_findings(rows)

    def sides(findings: pd.Series) -> list[pd.Series]:
        against = findings == COUNTS_AGAINST
        return [(findings == RELIES) | (against & rejected), (findings == DOES_NOT_RELY) | (against & ~rejected)]

    is_above, is_below = sides(rows["finding"])
    is_below |= rows["cleared_by_stamp"] & rejected
    is_split = _at_any_layer(rows, of_layer == RELIES) & _at_any_layer(rows, of_layer == COUNTS_AGAINST) & ~rejected
    outcomes = [(is_above & ~is_split) | (rows["stamp_changes_answers"] & rejected), is_below & ~is_split]
    return _with_judgements(rows, "reliance", sides(of_layer), outcomes, rows["obstacle"])


def _at_any_layer(rows: pd.DataFrame, marks: pd.Series) -> pd.Series:
    return marks.groupby([rows[key] for key in QUESTION]).transform("any")


def _with_judgements(
    rows: pd.DataFrame, measure: str, of_layer: list[pd.Series], of_question: list[pd.Series], obstacle: pd.Series
) -> pd.DataFrame:
    """Each list marks the rows that are above the minimum, and then those below it."""
    layer_outcome, outcome = (np.select(each, ["above", "below"], "inconclusive") for each in (of_layer, of_question))
    judgement = [JUDGEMENTS[kind][word] for kind, word in zip(rows["expectation"], outcome, strict=True)]
    rows = rows.assign(obstacle=obstacle, layer_outcome=layer_outcome, outcome=outcome, judgement=judgement)
    return rows.assign(judged_by=measure).reindex(columns=EXPECTATION_COLUMNS)


def _obstacles(rows: pd.DataFrame) -> pd.Series:
    """Why a small interval may not mean a small effect."""
    cases = {
        "zero gradient": rows["gradient_agreement"] == 0,
        "few class photos": rows["scored_photos"] < FEWEST_SCORED,
        # Noise lengthens a CAV, which shrinks its alignment and the interval alike. The test does not use the CAV.
        "noisy CAV": (rows["verdict"] != "no evidence") & (rows["accuracy"] < NEAR_CHANCE),
    }
    return pd.DataFrame(cases).idxmax(axis="columns").where(np.any(list(cases.values()), axis=0))
