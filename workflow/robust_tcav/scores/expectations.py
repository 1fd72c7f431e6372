"""Whether a model does what an expert expects of it."""

import numpy as np
import pandas as pd

QUESTION = ["model", "class", "concept"]
EXPECTATION_COLUMNS = [
    *QUESTION,
    *("layer", "method", "negative_size", "expectation", "min_alignment"),
    *("alignment", "alignment_low", "alignment_high", "accuracy", "verdict", "layer_outcome", "outcome", "judgement"),
]
JUDGEMENTS = {
    "expects": {"above": "agrees", "below": "disagrees", "inconclusive": "inconclusive"},
    "rejects": {"above": "disagrees", "below": "agrees", "inconclusive": "inconclusive"},
}


def judged(rows: pd.DataFrame) -> pd.DataFrame:
    """`rows` are those of the summary, one per question and layer, with `expectation` and `min_alignment`.

    An expected concept must raise its class. A rejected one may neither raise nor lower it.
    """
    low, high, minimum = rows["alignment_low"], rows["alignment_high"], rows["min_alignment"]
    rejected = rows["expectation"] == "rejects"
    raises = (rows["verdict"] == "raises") & (low > minimum)
    lowers = (rows["verdict"] == "lowers") & (high < -minimum)
    is_above = raises | (lowers & rejected)
    is_below = (high < minimum) & ((low > -minimum) | ~rejected)

    def at_any_layer(marks: pd.Series) -> pd.Series:
        return marks.groupby([rows[key] for key in QUESTION]).transform("any")

    is_contradicted = at_any_layer(lowers & ~rejected)
    outcome = np.select(
        [at_any_layer(is_above) & ~is_contradicted, ~at_any_layer(~is_below)], ["above", "below"], "inconclusive"
    )
    return rows.assign(
        layer_outcome=np.select([is_above, is_below], ["above", "below"], "inconclusive"),
        outcome=outcome,
        judgement=[JUDGEMENTS[kind][word] for kind, word in zip(rows["expectation"], outcome, strict=True)],
    )[EXPECTATION_COLUMNS]
