"""Two models' results on the same photos, with 95% intervals from resampling the photos group by group."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robust_tcav.core.blocks import Floats
from robust_tcav.core.tables import Row
from robust_tcav.images.bootstrap import draw_counts, widening
from robust_tcav.images.design import Codes

Z = 1.96
SIDES = ("before", "after")
Sample = tuple[NDArray[Any], Codes]  # the values before and after (2 × photos), and each photo's group


class Resampler:
    def __init__(self, groups: int, seed: int) -> None:
        self._counts = np.vstack([np.ones(groups), draw_counts(groups, np.random.default_rng(seed))])

    def mean(self, sample: Sample) -> Row:
        return self._combined([sample], np.mean)

    def share(self, *samples: Sample) -> Row:
        """Of several, their mean. Resampling alone would be sure of 0 or 1, so each interval also spans Wilson's."""
        row = self._combined(samples, np.mean)
        cases = len({group for _, groups in samples for group in groups})
        for side in SIDES:
            reach = Z * np.sqrt(row[side] * (1 - row[side]) / cases + (Z / 2 / cases) ** 2)
            low, high = (row[side] + Z**2 / 2 / cases + np.array([-reach, reach])) / (1 + Z**2 / cases)
            row[f"{side}_low"] = max(0, min(low, row[f"{side}_low"]))
            row[f"{side}_high"] = min(1, max(high, row[f"{side}_high"]))
        return row

    def least_share(self, *samples: Sample) -> Row:
        shares = [*map(self.share, samples)]
        ends = [f"{side}_{end}" for side in SIDES for end in ("low", "high")]
        return self._combined(samples, np.min) | {end: min(share[end] for share in shares) for end in ends}

    def _combined(self, samples: Sequence[Sample], combine: Callable[..., Floats]) -> Row:
        before, after = combine([self._means(*sample) for sample in samples], axis=0)
        wider = widening(np.unique(np.concatenate([groups for _, groups in samples]), return_inverse=True)[1], 1, True)
        row: Row = {"photos": sum(len(groups) for _, groups in samples)}
        for side, values in {"before": before, "after": after, "change": after - before}.items():
            low, high = values[0] + wider * (np.quantile(values[1:], [0.025, 0.975]) - values[0])
            row |= {side: values[0], f"{side}_low": low, f"{side}_high": high}
        return row

    def _means(self, values: NDArray[Any], groups: Codes) -> Floats:
        """A resample that draws none of these photos takes them all."""
        weights = self._counts[:, groups]
        weights[~weights.any(axis=1)] = 1
        means: Floats = values @ weights.T / weights.sum(axis=1)
        return means
