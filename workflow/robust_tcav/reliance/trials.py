"""The passes of one layer test through the rest of the network, and when a quarter of them is enough."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from robust_tcav.core.blocks import Floats, Values
from robust_tcav.images.design import Codes, Design
from robust_tcav.reliance.effects import MEASURES, Outcomes, mean_effect
from robust_tcav.reliance.resampling import REFITTED, refit_errors
from robust_tcav.reliance.rows import Effect
from robust_tcav.reliance.thresholds import GAP_SHARE

PHOTOS_PER_REFIT = 3  # every trial is a pass, so only the full fit gets all images
FEWEST_IN_FIRST_LOOK = 25  # images: the interval of fewer would be too unsure to stop on
FIRST_LOOK = 0.25  # of the images
LAYER_ERROR = 0.05  # of the gap: a layer test may be so far off, which changes answers that were nearly tied
# A first look gets a second chance to be wrong. With its interval widened by half, that is about 3 in 1,000.
FIRST_LOOK_WIDENING = 1.5
MOST_ERASED = 3  # images


@dataclass(frozen=True)
class Trials:
    """Each image with the full fit, and then a few with each refit."""

    test: str
    photos: list[str]
    numbers: Codes  # of each pass's image
    fits: Codes

    @classmethod
    def on(cls, test: str, photos: list[str]) -> "Trials":
        refits = np.repeat(np.arange(1, 1 + REFITTED), min(PHOTOS_PER_REFIT, len(photos)))
        # The refits' images are spread evenly, since the class's own come before the others.
        spread = np.linspace(0, len(photos), len(refits), endpoint=False).astype(np.intp).reshape(-1, REFITTED).T
        numbers = np.concatenate([np.arange(len(photos)), spread.ravel()])
        return cls(test, photos, numbers, np.concatenate([np.zeros(len(photos), np.intp), refits]))

    @property
    def refits(self) -> int:
        return int(self.fits.max())

    def photos_of(self, passes: Codes) -> list[str]:
        return [self.photos[number] for number in self.numbers[passes]]

    @staticmethod
    def batches(passes: Codes, usual_size: int) -> list[Codes]:
        """They are twice the usual size, since the late layers' weights are read once for each."""
        count = math.ceil(len(passes) / (2 * usual_size))
        return np.array_split(passes, count) if count else []

    def effect(
        self, outcomes: Outcomes, differences: Floats, concept_photos: Sequence[str], design: Design, seed: int
    ) -> Effect:
        """That of the full fit. The refits widen its interval. `differences` are measures × passes."""
        count = len(self.photos)
        shifts = (differences - differences[:, self.numbers])[:, count:].reshape(len(MEASURES), self.refits, -1)
        errors = refit_errors(shifts, concept_photos, design, seed)
        return mean_effect(differences[:, :count], self.photos, outcomes.first(count).counts(), design, seed, errors)

    def first_look(self) -> tuple["Trials", NDArray[np.bool_]]:
        """The passes of the first images, and which passes those are. Most refits have one, and none has two."""
        count = int(FIRST_LOOK * len(self.photos))
        is_first = self.numbers < count
        return Trials(self.test, self.photos[:count], self.numbers[is_first], self.fits[is_first]), is_first


def has_first_look(photos: list[str]) -> bool:
    return FIRST_LOOK * len(photos) >= FEWEST_IN_FIRST_LOOK


def most_erased(erased: Values) -> Codes:
    """The images in which a rare cue would lie, if the first look missed it. `erased` says how much each loses."""
    return np.argsort(erased, kind="stable")[-MOST_ERASED:]


def is_settled(effect: Effect, in_most_erased: Floats, gap: float) -> bool:
    """Whether the first look puts the effect within a layer test's own error, where it decides nothing.

    `in_most_erased` has the change in the lead of each of those images. If none is large, nor is the class's mean.
    """
    reach = max(effect["lead"] - effect["lead_low"], effect["lead_high"] - effect["lead"])
    farthest = abs(effect["lead"]) + FIRST_LOOK_WIDENING * reach
    return bool(farthest < LAYER_ERROR * gap and np.abs(in_most_erased).max() < GAP_SHARE * gap)
