"""The test that decides when a repair's tuning stops: held-out images with and without each concept."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np

from robust_tcav.backends.outputs import Head
from robust_tcav.core.blocks import Floats
from robust_tcav.images.design import FEWEST_SCORED, FEWEST_TESTED
from robust_tcav.reliance.edits import Pair
from robust_tcav.reliance.effects import LEAD, Outcomes, gap_between, leads
from robust_tcav.repairing.examples import Examples
from robust_tcav.repairing.losses import squared_errors
from robust_tcav.repairing.subspaces import RemovedConcept

MOST_SWAPPED = 80  # held-out images, for each concept
SURELY = 2  # standard errors are taken off an effect, so that noise does not prolong the tuning


class Version(NamedTuple):
    """An image at the repaired layer."""

    photo: str
    donor: str  # which gives it the concepts' directions; the image itself leaves it as it is


class Score(NamedTuple):
    error: float  # the Brier score, with each label counted equally
    effect: float  # the largest of any concept on any label's images, as a share of a class's gap

    @property
    def total(self) -> float:
        total = self.error + self.effect / 2
        return total if np.isfinite(total) else np.inf


Side = list[tuple[Version, Version]]  # like images, each with a concept and without it


def sides_of(concept: RemovedConcept, held_out: Examples, trained: Examples, lacking: list[str]) -> list[Side]:
    """A pixel test where the concept has pairs or an edit. Else its directions are swapped in, against `lacking`'s.

    Regions may lie in none of the held-out images. Their pairs among the training images then stand in. A swap cannot
    show what lies outside the directions, so a folder's images are also compared with the negatives that a study gives.
    """
    images = concept.sought.photos
    in_pixels = _by_label(held_out, concept.sought.name)
    if len(concept.held_out_pairs) >= FEWEST_TESTED:
        in_pixels.append(concept.held_out_pairs)
    if images.twins and not in_pixels:
        in_pixels = _by_label(trained, concept.sought.name)
    if not (images.twins or images.regions or concept.sought.negatives.classes):
        in_pixels.append(list(zip(images.photos, lacking, strict=False)))
    sides = [[(Version(shown, shown), Version(plain, plain)) for shown, plain in pairs] for pairs in in_pixels]
    if not (images.twins and sides):
        spread = held_out.originals[:: math.ceil(len(held_out.originals) / MOST_SWAPPED)]
        donors = zip(spread, cycle(images.photos), cycle(lacking))
        sides.append([(Version(photo, shown), Version(photo, plain)) for photo, shown, plain in donors])
    return sides


def _by_label(examples: Examples, concept: str) -> list[list[Pair]]:
    by_label = defaultdict(list)
    for pair in examples.pairs[concept]:
        by_label[examples.labels[pair[0]]].append(pair)
    return [pairs for pairs in by_label.values() if len(pairs) >= FEWEST_SCORED]


class HeldOutTest:
    def __init__(self, examples: Examples, sides: Sequence[Side], head: Head) -> None:
        self._examples = examples
        self._originals = [Version(photo, photo) for photo in examples.originals]
        self._sides = sides
        self._head = head
        paired = (version for side in sides for pair in side for version in pair)
        self._versions = list(dict.fromkeys([*self._originals, *paired]))

    def score(self, logits_of: Callable[[list[Version]], Floats]) -> Score:
        by_version = dict(zip(self._versions, logits_of(self._versions), strict=True))

        def logits(versions: Iterable[Version]) -> Floats:
            return np.stack([by_version[version] for version in versions])

        labels = self._examples.labels
        errors = []
        effects = [0.0]
        for label in sorted(set(labels.values())):
            versions = [version for version in self._versions if labels.get(version.photo) == label]
            targets = np.stack([self._examples.targets[version.photo] for version in versions])
            errors.append(squared_errors(logits(versions), targets, self._head).mean())
            all_leads = leads(logits(self._originals), label, self._head)
            is_own = np.array([labels[version.photo] == label for version in self._originals])
            gap = gap_between(all_leads[is_own], all_leads[~is_own])
            for side in self._sides:
                with_cue, without = zip(*side, strict=True)
                outcomes = Outcomes(logits(with_cue), logits(without), label, self._head)
                changes = outcomes.differences(outcomes.wins_once())[LEAD]
                effects.append((abs(changes.mean()) - SURELY * changes.std() / np.sqrt(len(changes))) / gap)
        return Score(float(np.mean(errors)), float(np.max(effects)))
