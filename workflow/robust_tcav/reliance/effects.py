"""How far a cue moves a class: from the logits of the same images with the cue and without it.

Every test ends here, whether it edits pixels or a layer. It is measured in three ways:

- `reliance` is the change in the class's log-odds.
- `lead` is the change in its logit less that of a rival. Unlike log-odds among many classes, it is in proportion to
  the logits, so its share of the class's gap does not depend on their scale.
- `changed` is the change in the share of the images that the model takes for the class.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from robust_tcav.backends.outputs import NUMBERS, Head, is_predicted, target_values
from robust_tcav.core.blocks import Floats
from robust_tcav.images.design import Design
from robust_tcav.reliance.resampling import mean_intervals
from robust_tcav.reliance.rows import Counts, Effect

RELIANCE, LEAD, CHANGED = MEASURES = range(3)  # the rows of an array of measures
NO_COUNTS: Counts = {"right_before": np.nan, "right_after": np.nan}
ROUNDING = 1e-4  # of the leads' size: a smaller gap is only the arithmetic's error


def leads(logits: Floats, label: int, head: Head) -> Floats:
    """Over the strongest rival."""
    rivals = np.delete(logits, label, axis=-1).max(axis=-1) if head == "softmax" else 0
    values: Floats = logits[..., label] - rivals
    return values


def measures_of(logits: Floats, label: int, head: Head, is_contender: NDArray[np.bool_] | bool) -> Floats:
    """Measures × images: the class's log-odds, its lead, and whether it is the answer.

    Where the class is no contender, its lead is over the median rival. A cue that only makes the model less sure of its
    answer brings every other class closer to that answer, which says nothing about this one.
    """
    lead = leads(logits, label, head)
    if head == "softmax" and not np.all(is_contender):
        over_median = logits[..., label] - np.median(np.delete(logits, label, axis=-1), axis=-1)
        lead = np.where(is_contender, lead, over_median)
    is_taken = is_predicted(logits, label, head) & (head not in NUMBERS)
    return np.stack([target_values(logits, label, "log_odds", head), lead, is_taken])


def gap_between(of_class: Floats, others: Floats) -> float:
    """How far the leads of a class's images lie from those of other images.

    It is twice their standard deviation, with both sides counted equally. For tight sides, that is the distance between
    their means. Unlike that distance, it does not vanish for a model that tells them apart badly.
    """
    sides = [side for side in (of_class[~np.isnan(of_class)], others[~np.isnan(others)]) if len(side)]
    middle = np.mean([side.mean() for side in sides])
    variance = np.mean([np.mean((side - middle) ** 2) for side in sides])
    return float(max(2 * np.sqrt(variance), ROUNDING * abs(middle), np.finfo(np.float32).tiny))


@dataclass(frozen=True)
class Outcomes:
    """One class's results on the same images, with the cue and without it. The logits are images × classes."""

    with_cue: Floats
    without: Floats
    label: int
    head: Head

    def under(self, head: Head) -> "Outcomes":
        return replace(self, head=head)

    def first(self, count: int) -> "Outcomes":
        return replace(self, with_cue=self.with_cue[:count], without=self.without[:count])

    def differences(self, is_contender: NDArray[np.bool_] | bool = True) -> Floats:
        """Measures × images. Each is positive where the cue raises the class."""
        with_cue = measures_of(self.with_cue, self.label, self.head, is_contender)
        return with_cue - measures_of(self.without, self.label, self.head, is_contender)

    def wins_once(self) -> NDArray[np.bool_]:
        """Of each image: whether the class leads with the cue or without it."""
        return (leads(self.with_cue, self.label, self.head) > 0) | (leads(self.without, self.label, self.head) > 0)

    def counts(self) -> Counts:
        """How many images are taken for the class: before the cue is taken out, and after."""
        if self.head in NUMBERS:
            return NO_COUNTS
        with_cue, without = is_predicted(np.stack([self.with_cue, self.without]), self.label, self.head).sum(axis=1)
        return {"right_before": int(with_cue), "right_after": int(without)}


def mean_effect(
    differences: Floats,
    photos: Sequence[str],
    counts: Counts,
    design: Design,
    seed: int,
    further_errors: Floats | float = 0,
) -> Effect:
    """Each measure's mean over the images, with its 95% interval. `differences` are measures × images."""
    if photos:
        means = differences.mean(axis=1)
        lows, highs = mean_intervals(differences, photos, design, seed, further_errors)
    else:
        means = lows = highs = np.full(len(MEASURES), np.nan)
    return {
        "photos": len(photos),
        **counts,
        "reliance": means[RELIANCE],
        "reliance_low": lows[RELIANCE],
        "reliance_high": highs[RELIANCE],
        "lead": means[LEAD],
        "lead_low": lows[LEAD],
        "lead_high": highs[LEAD],
        "changed": means[CHANGED],
        "changed_low": lows[CHANGED],
        "changed_high": highs[CHANGED],
    }
