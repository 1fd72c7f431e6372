"""From a detector's readings to a yes or a no."""

from typing import TypedDict

import numpy as np

from robust_tcav.core.blocks import Floats

FALSE_ALARM_COST = 3  # against a miss: most images of a large set do not show the concept
FEW_HITS = 0.75  # of a concept's own images: a detector that finds fewer gets a warning


class Threshold(TypedDict):
    threshold: float
    hit_rate: float
    false_alarm_rate: float
    separation: float  # of the two sides' mean readings, in standard deviations


def best_threshold(shown: Floats, others: Floats) -> Threshold:
    """With how well it tells images that show the concept from the others. It lies midway between two readings."""
    values = np.unique([*shown, *others])
    candidates = np.append((values[1:] + values[:-1]) / 2, values[-1] + 1)
    hits, alarms = (1 - np.searchsorted(np.sort(readings), candidates) / len(readings) for readings in (shown, others))
    best = np.argmax(hits - FALSE_ALARM_COST * alarms)
    return {
        "threshold": candidates[best],
        "hit_rate": hits[best],
        "false_alarm_rate": alarms[best],
        "separation": (shown.mean() - others.mean()) / (np.hypot(shown.std(), others.std()) or 1),
    }
