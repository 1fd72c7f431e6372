"""Two models' results on the same images, with 95% intervals from resampling the images group by group."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robust_tcav.core.blocks import Floats
from robust_tcav.images.bootstrap import draw_counts, widening
from robust_tcav.images.design import Codes
from robust_tcav.repairing.rows import BeforeAndAfter, Estimate, before_and_after

Z = 1.96
Sample = tuple[NDArray[Any], Codes]  # the values before and after (2 × images), and each image's group


class Resampler:
    def __init__(self, groups: int, seed: int) -> None:
        self._counts = np.vstack([np.ones(groups), draw_counts(groups, np.random.default_rng(seed))])

    def mean(self, sample: Sample) -> BeforeAndAfter:
        return self._combined([sample], np.mean)

    def share(self, *samples: Sample) -> BeforeAndAfter:
        """Of several, their mean. Resampling alone would be sure of 0 or 1, so each interval also spans Wilson's."""
        row = self._combined(samples, np.mean)
        cases = len({group for _, groups in samples for group in groups})
        row["before_low"], row["before_high"] = _with_wilson(
            row["before"], row["before_low"], row["before_high"], cases
        )
        row["after_low"], row["after_high"] = _with_wilson(row["after"], row["after_low"], row["after_high"], cases)
        return row

    def least_share(self, *samples: Sample) -> BeforeAndAfter:
        row = self._combined(samples, np.min)
        shares = [self.share(sample) for sample in samples]
        for end in ("before_low", "before_high", "after_low", "after_high"):
            row[end] = min([share[end] for share in shares])
        return row

    def _combined(self, samples: Sequence[Sample], combine: Callable[..., Floats]) -> BeforeAndAfter:
        before, after = combine([self._means(*sample) for sample in samples], axis=0)
        wider = widening(np.unique(np.concatenate([groups for _, groups in samples]), return_inverse=True)[1], 1, True)

        def estimate(values: Floats) -> Estimate:
            low, high = values[0] + wider * (np.quantile(values[1:], [0.025, 0.975]) - values[0])
            return Estimate(values[0], low, high)

        photos = sum(len(groups) for _, groups in samples)
        return before_and_after(photos, estimate(before), estimate(after), estimate(after - before))

    def _means(self, values: NDArray[Any], groups: Codes) -> Floats:
        """A resample that draws none of these images takes them all."""
        weights = self._counts[:, groups]
        weights[~weights.any(axis=1)] = 1
        means: Floats = values @ weights.T / weights.sum(axis=1)
        return means


def _with_wilson(share: float, low: float, high: float, cases: int) -> tuple[float, float]:
    reach = Z * np.sqrt(share * (1 - share) / cases + (Z / 2 / cases) ** 2)
    lowest, highest = (share + Z**2 / 2 / cases + np.array([-reach, reach])) / (1 + Z**2 / cases)
    return max(0, min(lowest, low)), min(1, max(highest, high))
