"""A component that keeps to one place in its images may be an artefact, such as a watermark."""

import numpy as np

from robust_tcav.core.blocks import Floats

FEWEST_CASES = 8  # images or groups: fewer can lie alike by chance
MOST_OF_THEM = 0.85
NEAR, EDGE = 0.15, 0.1


def artefact_sign(x: Floats, y: Floats) -> str | None:
    """Where nearly all the peaks lie, if they keep to one place. The centre is no sign: subjects lie there."""
    if len(x) < FEWEST_CASES:
        return None
    middle = np.median(x), np.median(y)
    if np.mean((np.abs(x - middle[0]) <= NEAR) & (np.abs(y - middle[1]) <= NEAR)) >= MOST_OF_THEM:
        across = ("left", "", "right")[int(3 * middle[0])]
        down = ("top", "", "bottom")[int(3 * middle[1])]
        if across or down:
            return f"in the {down} {across} corner" if across and down else f"at the {across or down}"
    return "along the edge" if np.mean(np.minimum.reduce([x, y, 1 - x, 1 - y]) < EDGE) >= MOST_OF_THEM else None
