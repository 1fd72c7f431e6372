"""Whether a repaired model is better than its original. Only then is it handed back. It reads one model's tables."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from robust_tcav.core.tables import Row, Table
from robust_tcav.reliance.effect_sizes import FAINT_SHARE, INCONCLUSIVE, LARGE
from robust_tcav.reliance.thresholds import Thresholds
from robust_tcav.repairing import settings as measures
from robust_tcav.repairing.rows import MeasureRow, measure_row

MOST_LEFT = 0.75  # of a concept's effect: a repair that leaves more has not helped
COSTLY = 0.02  # of the answers for labels that `train` lacks


class Remainder(NamedTuple):
    """A removed concept's effect, as a share of the gap, for the class where it is largest. NaN is unknown."""

    concept: str
    before: float
    after: float
    after_high: float
    was_used: bool
    in_pixels: bool
    is_only_added: bool

    @property
    def has_shrunk(self) -> bool:
        return self.was_used and self.after < MOST_LEFT * self.before


def rows_for(table: Table, measure: str) -> list[Row]:
    return list(table[table["measure"] == measure].to_dict("records"))


def remainders(table: Table) -> list[Remainder]:
    return [
        Remainder(
            str(concept),
            rows["share_before"].max(),
            rows["share_after"].max(),
            rows["share_after_high"].max(),
            was_used=_may_rely(rows),
            in_pixels=(rows["evidence"] == "pixels").all(),
            is_only_added=(rows["reason"] == measures.ONLY_ADDED).all(),
        )
        for concept, rows in table[table["measure"] == measures.REMOVED].groupby("concept", sort=False)
    ]


def _may_rely(rows: Table) -> bool:
    """Of the original. A faint effect that is only inconclusive may halve by chance."""
    is_in_doubt = (rows["finding_before"] == INCONCLUSIVE) & (rows["share_before"] > FAINT_SHARE)
    return bool((rows["finding_before"].isin(LARGE) | is_in_doubt).any())


def worsened_classes(accuracies: Iterable[MeasureRow], thresholds: Mapping[str, Thresholds]) -> Iterator[MeasureRow]:
    """A class that the original got wrong too often is no new fault, unless its accuracy surely falls further."""
    for row in accuracies:
        name = row["class"]
        minimum = thresholds[name].min_accuracy if name and name in thresholds else 0
        if row["before"] < minimum and row["change_high"] < 0:
            reason = f"its accuracy on “{name}” was under min_accuracy, and fell further to {row['after']:.0%}"
            yield measure_row(measures.WORKS, reason=reason)


def objection(table: Table, trials: Table) -> str | None:
    """Why the repaired model is no better, if it is not. A ruined model loses every effect, so harm is judged first."""
    for row in rows_for(table, measures.WORKS):
        return str(row["reason"])
    for row in rows_for(table, measures.SAME_ANSWER):
        if round(-row["change"], 9) > COSTLY:
            return f"it changed {-row['change']:.0%} of the answers for labels that train lacks"
    accuracies = {measures.TEST_ACCURACY: "on the test set", measures.MEAN_GROUP: "with each group counted equally"}
    for measure, where in accuracies.items():
        if any(row["change_high"] < 0 for row in rows_for(table, measure)):
            return f"its accuracy fell {where}"
    gains = [*rows_for(table, measures.TEST_ACCURACY), *rows_for(table, measures.WORST_GROUP)]
    measured = [left for left in remainders(table) if not math.isnan(left.before + left.after)]
    if any(row["change_low"] > 0 for row in gains) or any(left.has_shrunk for left in measured):
        return None
    if measured and not any(left.was_used for left in measured):
        return "the original is not shown to rely on the concepts"
    if not measured and _helped_in_tuning(trials):
        return None
    return "too much of the effect remains"


def _helped_in_tuning(trials: Table) -> bool:
    """The first row is the original's."""
    [chosen] = trials[trials["is_chosen"]].to_dict("records")
    original = trials.iloc[0]
    return bool(chosen["effect"] < MOST_LEFT * original["effect"] and chosen["error"] < original["error"])
