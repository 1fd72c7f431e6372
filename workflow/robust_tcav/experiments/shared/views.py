"""Images in the plane of two CAVs, before and after a change.

Both boundaries are exact lines in that plane, which they would not be in a projection by PCA.
"""

from collections.abc import Iterator, Mapping
from typing import TypedDict

import numpy as np

from robust_tcav.core.blocks import Floats
from robust_tcav.experiments.shared.original_run import OriginalRun, Outcomes
from robust_tcav.experiments.shared.refits import Sides

SAME_DIRECTION = 1e-3  # a sine; below it, the second axis would be rounding error


class ViewPoint(TypedDict):
    role: str
    sha256: str
    x: float
    y: float
    cosine: float  # with the offset, this places the second boundary
    offset: float


def plane(before: Floats, after: Floats, cosine: float) -> tuple[Floats, Floats, float]:
    """From the images' margins under two unit CAVs: x, y and an offset.

    The first boundary is x = 0. The second is cosine · x + sine · y + offset = 0.
    """
    sine = np.sqrt(1 - cosine**2)
    across = after - cosine * before
    offset = float(across.mean())
    return before, (across - offset) / sine if sine > SAME_DIRECTION else np.zeros_like(before), offset


def roles_of(before: Sides, after: Sides) -> dict[str, str]:
    roles = dict.fromkeys(before.concept, "concept") | dict.fromkeys(before.negatives, "negative")
    roles |= {photo: "removed" for photo in before.photos if photo not in after.photos}
    return roles | {photo: "added" for photo in after.concept if photo not in before.concept}


def view_points(roles: Mapping[str, str], before: Floats, after: Floats, cosine: float) -> Iterator[ViewPoint]:
    if np.isfinite(cosine):
        xs, ys, offset = plane(before, after, cosine)
        for (photo, role), x, y in zip(roles.items(), xs, ys, strict=True):
            yield ViewPoint(role=role, sha256=photo, x=x, y=y, cosine=cosine, offset=offset)


def view_of_refit(original: OriginalRun, outcomes: Outcomes, refit: int, sides: Sides) -> Iterator[ViewPoint]:
    """The training images of the original and of one refit."""
    roles = roles_of(original.start.training, sides)
    rows = original.refits.rows(list(roles))
    before = original.unchanged.margins[0, rows]
    after = outcomes.margins[refit, rows]
    return view_points(roles, before, after, outcomes.cosines[refit])
