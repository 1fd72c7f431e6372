"""Whether a model does what an expert expects of it."""

import pandas as pd

from robust_tcav.core.tables import QUESTION, Table, Tables, leading_series
from robust_tcav.reliance.columns import ERASE, INTERVAL
from robust_tcav.reliance.effect_sizes import COUNTS_AGAINST, DOES_NOT_RELY, INCONCLUSIVE, LARGE, RELIES, judged_effects
from robust_tcav.reliance.findings import deciding_tests
from robust_tcav.reliance.thresholds import ThresholdsByModel

EXPECTATION_COLUMNS = [
    *QUESTION,
    *("layer", "method", "negative_size", "expectation"),
    *("alignment", "alignment_low", "alignment_high", "accuracy", "verdict"),
    *("obstacle", "layer_outcome", "outcome", "judgement", "evidence", "min_reliance", *INTERVAL),
]
# An expected concept must raise its class. A rejected one may neither raise nor lower it.
OUTCOMES = {
    "expects": {RELIES: "above", COUNTS_AGAINST: "below", DOES_NOT_RELY: "below", INCONCLUSIVE: "inconclusive"},
    "rejects": {RELIES: "above", COUNTS_AGAINST: "above", DOES_NOT_RELY: "below", INCONCLUSIVE: "inconclusive"},
}
JUDGEMENTS = {
    "expects": {"above": "agrees", "below": "disagrees", "inconclusive": "inconclusive"},
    "rejects": {"above": "disagrees", "below": "agrees", "inconclusive": "inconclusive"},
}


def judgement_of(expectation: str, finding: str) -> str:
    """Whether a finding agrees with what is expected, disagrees with it, or is inconclusive."""
    return JUDGEMENTS[expectation][OUTCOMES[expectation][finding]]


def expectations_table(tables: Tables, thresholds: ThresholdsByModel) -> Table:
    """A row for each layer of each expected or rejected concept. Its reliance is that of erasing there."""
    effects = judged_effects(tables, thresholds).dropna(subset="expectation")
    ranking = tables["ranking"].set_index(QUESTION)
    rows = []
    for question, table in effects.groupby(QUESTION, sort=False):
        tests = table[table["head"] == table["head"].iloc[0]].to_dict("records")
        expectation = tests[0]["expectation"]
        decided = ranking.loc[question]
        outcome = OUTCOMES[expectation][decided["finding"]]
        obstacle = decided["obstacle"]
        if expectation == "expects" and {test["finding"] for test in deciding_tests(tests)}.issuperset(LARGE):
            outcome = "inconclusive"
            obstacle = "both directions"
        keys = {"outcome": outcome, "judgement": JUDGEMENTS[expectation][outcome], "obstacle": obstacle}
        for test in tests:
            if test["test"] == ERASE:
                finding = test["finding"] if test["detected"] else INCONCLUSIVE
                layer_outcome = OUTCOMES[expectation][finding]
                rows.append(test | keys | {"layer_outcome": layer_outcome, "evidence": decided["evidence"]})
    of_tcav = leading_series(tables["summary"])
    return pd.DataFrame(rows).merge(of_tcav, "left", [*QUESTION, "layer"])[EXPECTATION_COLUMNS]
