"""The rows of a repair's tables."""

import math
from typing import NamedTuple, TypedDict


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


UNKNOWN = Estimate(math.nan, math.nan, math.nan)


class BeforeAndAfter(TypedDict):
    """One measure of the original and of the repaired model, with 95% intervals."""

    photos: int
    before: float
    before_low: float
    before_high: float
    after: float
    after_low: float
    after_high: float
    change: float
    change_low: float
    change_high: float


def before_and_after(photos: int, before: Estimate, after: Estimate, change: Estimate) -> BeforeAndAfter:
    return {
        "photos": photos,
        "before": before.value,
        "before_low": before.low,
        "before_high": before.high,
        "after": after.value,
        "after_low": after.low,
        "after_high": after.high,
        "change": change.value,
        "change_low": change.low,
        "change_high": change.high,
    }


_OfClass = TypedDict("_OfClass", {"class": str | None})  # a keyword cannot name a field


class MeasureRow(BeforeAndAfter, _OfClass):
    measure: str  # settings.py lists them
    concept: str | None
    shows: str | None  # of a group: "with" or "without" the concept
    reason: str | None  # why it is unknown, or failed
    # Of a concept's reliance
    layer: str | None
    evidence: str | None
    share_before: float  # its size, as a share of the class's gap
    share_after: float
    share_after_high: float  # the most that the intervals of its tests allow
    finding_before: str | None  # of the release check, its result
    finding_after: str | None


def measure_row(
    measure: str,
    values: BeforeAndAfter | None = None,
    name: str | None = None,
    concept: str | None = None,
    shows: str | None = None,
    reason: str | None = None,
) -> MeasureRow:
    """`name` is that of the class. Without `values`, the numbers are unknown."""
    return {
        "measure": measure,
        "class": name,
        "concept": concept,
        "shows": shows,
        "reason": reason,
        "layer": None,
        "evidence": None,
        "share_before": math.nan,
        "share_after": math.nan,
        "share_after_high": math.nan,
        "finding_before": None,
        "finding_after": None,
        **(values or before_and_after(0, UNKNOWN, UNKNOWN, UNKNOWN)),
    }


class AnswerRow(_OfClass):
    """Both models' answers to one image, or to an edited copy of it."""

    sha256: str
    edit: str
    concept: str | None
    label_before: int
    label_after: int
    log_odds_before: float
    log_odds_after: float


class TrialRow(TypedDict):
    repair_method: str
    layer: str
    rank: int
    learning_rate: float
    steps: int
    error: float  # held_out.py has these two
    effect: float
    is_chosen: bool
