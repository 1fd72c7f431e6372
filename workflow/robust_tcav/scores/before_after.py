"""Two models' results on the same photos, with 95% intervals from resampling the photos group by group."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robust_tcav.core.blocks import Floats
from robust_tcav.scores.columns import Row
from robust_tcav.scores.design import Codes
from robust_tcav.scores.interval import draw_counts, widening

Z = 1.96
Sample = tuple[NDArray[Any], Codes]  # the values before and after (2 × photos), and each photo's group


class Resampler:
    def __init__(self, groups: int, seed: int) -> None:
        self._counts = np.vstack([np.ones(groups), draw_counts(groups, np.random.default_rng(seed))])

    def mean(self, sample: Sample) -> Row:
        return self.combined([sample], np.mean)

    def share(self, sample: Sample) -> Row:
        """Resampling alone would be sure of a share of 0 or 1, so each interval also spans Wilson's."""
        row, cases = self.mean(sample), len(set(sample[1]))
        for side in ("before", "after"):
            middle, reach = (
                row[side] + Z**2 / 2 / cases,
                Z * np.sqrt(row[side] * (1 - row[side]) / cases + (Z / 2 / cases) ** 2),
            )
            low, high = (middle + np.array([-reach, reach])) / (1 + Z**2 / cases)
            row[f"{side}_low"], row[f"{side}_high"] = np.clip(
                [min(low, row[f"{side}_low"]), max(high, row[f"{side}_high"])], 0, 1
            )
        return row

    def combined(self, samples: Sequence[Sample], combine: Callable[..., Floats]) -> Row:
        """Of the samples' means, such as their least."""
        before, after = combine([self._means(*each) for each in samples], axis=0)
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
