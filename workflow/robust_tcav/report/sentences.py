"""Reliance and the stamp test in words."""

import math

from robust_tcav.core.messages import counted
from robust_tcav.inputs.stamps import Stamp
from robust_tcav.scores.columns import Row
from robust_tcav.scores.design import FEWEST_SCORED
from robust_tcav.scores.findings import RELIES

MOST_FOLD = 10**6
# By the obstacle that leaves a finding inconclusive: one fact and one action.
OBSTACLES = {
    "not detected": "The layer does not find the concept in held-out photos of it. Add photos, or try other layers.",
    "near chance": "Erasing random patterns does about as much, and the class's photos do not show the concept as its "
    "own photos do. Try a wider layer, or a stamp.",
    "wide interval": "The confidence interval crosses the minimum. Add concept and class photos.",
    "few class photos": f"Fewer than {FEWEST_SCORED} class photos were used. Add some, or raise reliance.photos. For a "
    "component, only those that show it count.",
    "stamp": "Erasing it changes little, but pasting it changes answers. Add class photos that carry the stamp.",
    "repaired layer": "A repair erased directions at this layer, so reliance can be 0 there by construction. Add a "
    "later layer.",
}


def fold(log_odds: float) -> str:
    """By how much the odds change, to two significant digits."""
    if abs(log_odds) > math.log(MOST_FOLD):
        return "more than a million-fold"
    times = float(f"{math.exp(abs(log_odds)):.2g}")
    return f"{times:,.{int(times < 10)}f}-fold"


def reliance_text(row: Row, key: str = "reliance") -> str:
    value, low, high = (f"{row[key + end]:+.2f}" for end in ("", "_low", "_high"))
    return f"{value} ({low} to {high})".replace("-", "−")


def effect_of_erasing(row: Row, with_counts: bool = True) -> str:
    """`row` is one of the ranking, or a component's."""
    falls, lost = row["reliance"] > 0, row["right_before"] - row["right_after"]
    if math.isnan(lost):  # a regression
        return f"erasing it {'lowers' if falls else 'raises'} the prediction by {abs(row['reliance']):.3g}"
    odds = f"erasing it {'cuts' if falls else 'raises'} the odds {fold(row['reliance'])}"
    if not with_counts:
        return odds
    if (changed := int(lost if falls else -lost)) <= 0:
        return f"{odds}, though no {'fewer' if falls else 'more'} photos are recognised"
    photos = f"of {counted(int(row['photos']), 'photo')} {'is' if changed == 1 else 'are'}"
    return f"{odds}, and {changed} {f'{photos} no longer' if falls else f'more {photos}'} recognised"


def finding_sentence(row: Row) -> str:
    """Of a concept that the class relies on, or that counts against it."""
    claim = "{class} relies on {concept}" if row["finding"] == RELIES else "{concept} counts against {class}"
    return f"{claim.format_map(row)}: {effect_of_erasing(row)}."


def stamp_sentence(row: Row, stamp: Stamp) -> str:
    """`row` is one of the stamp table."""
    pasting = f"Pasting {row['concept']} ({stamp.size:.0%} of the width) on {counted(row['photos'], 'other photo')}"
    if not row["photos"]:
        return f"Pasting {row['concept']} is not tested: no other photo has a pixel of {row['class']} without it."
    if math.isnan(row["taken_before"]):
        return f"{pasting} changes {row['class']} by {row['log_odds_change']:+.3g}."
    return (
        f"{pasting}: {row['taken_after']:.0f} taken for {row['class']}, against {row['taken_before']:.0f} without it."
    )
