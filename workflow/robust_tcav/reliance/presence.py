"""From a detector's readings to a yes or a no."""

import numpy as np

from robust_tcav.core.blocks import Floats
from robust_tcav.core.tables import Row

FALSE_ALARM_COST = 3  # against a miss: most photos of a large set do not show the concept
FEW_HITS = 0.75  # of a concept's own photos: a detector that finds fewer gets a warning


def best_threshold(shown: Floats, others: Floats) -> Row:
    """With how well it tells photos that show the concept from the others. It lies midway between two readings."""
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
