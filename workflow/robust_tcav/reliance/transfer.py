"""The transfer test: give a layer's places the mean and covariance of the concept's, as style transfer does.

Adding moves along one pattern, so it cannot fade colours or dull fine detail. This map can. It also carries every other
difference between the concept and its negatives, so findings.py lets it decide only beside the comparison.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from robust_tcav.core.blocks import Floats, Values
from robust_tcav.images.design import FEWEST_SCORED, Codes, Design
from robust_tcav.reliance.columns import OTHER, OWN, TRANSFER
from robust_tcav.reliance.concept_detectors import DetectorsAt
from robust_tcav.reliance.contrasts import typical_contrast
from robust_tcav.reliance.effects import Outcomes
from robust_tcav.reliance.negatives import LayerImages, negative_counts
from robust_tcav.reliance.places import Places
from robust_tcav.reliance.resampling import refit_counts
from robust_tcav.reliance.rows import EffectRow, effect_row
from robust_tcav.reliance.stand_ins import STANDING_IN, stand_ins_for
from robust_tcav.reliance.trials import Trials
from robust_tcav.store.stored_model import StoredModel

RIDGE = 0.02  # of the negatives' mean variance, so that a quiet channel is not magnified without limit
PLACES_PER_CHANNEL = 2  # with fewer of the concept's, its covariance would flatten the images
MOST_CHANNELS = 1024  # each fit takes the square root of a matrix of this side
MOST_IMAGES = 500  # of the concept, and of its negatives
PARTLY = 0.25  # of the way from the negatives to the concept: many images of a side that reads so high have it


@dataclass(frozen=True)
class Transport:
    """For each fit, the linear map that moves places least while giving them another mean and covariance."""

    starts: Floats  # fits × channels
    ends: Floats
    matrices: Floats  # fits × channels × channels
    is_rectified: bool  # the layer is never negative

    def reversed(self) -> "Transport":
        return Transport(self.ends, self.starts, np.linalg.inv(self.matrices).astype(np.float64), self.is_rectified)

    def moved(self, places: Floats, fit: int) -> Floats:
        """`places` are places × channels."""
        moved: Floats = (places - self.starts[fit]) @ self.matrices[fit] + self.ends[fit]
        return np.maximum(moved, 0) if self.is_rectified else moved

    def applied(self, places: Values, fits: Codes) -> Values:
        """`places` are images × places × channels, and each image has its own fit."""
        moved = np.empty_like(places)
        for number, fit in enumerate(fits):
            moved[number] = self.moved(places[number], fit)
        return moved


def fit_transport(
    negatives: Places, of_negatives: Values, concept: Places, of_concept: Values, is_rectified: bool = False
) -> Transport:
    """From the negatives to the concept. Each has its counts: how often each fit takes each image."""
    starts = negatives.weighted_means(of_negatives).astype(np.float64)
    ends = concept.weighted_means(of_concept).astype(np.float64)
    [usual] = _covariances(negatives, of_negatives[:1], starts[:1])
    ridge = (RIDGE * usual.diagonal().mean() or 1) * np.eye(len(usual))
    root = _square_root(usual + ridge)
    inverse_root = np.linalg.inv(root)
    matrices = [
        inverse_root @ _square_root(root @ (covariance + ridge) @ root) @ inverse_root
        for covariance in _covariances(concept, of_concept, ends)
    ]
    return Transport(starts, ends, np.stack(matrices), is_rectified)


def _covariances(places: Places, counts: Values, means: Floats) -> Floats:
    """Fits × channels × channels."""
    sums = np.zeros((len(counts), places.channels, places.channels))
    for photos, block in places.blocks():
        for fit, mean in enumerate(means.astype(np.float32)):
            weighted = ((block - mean) * np.sqrt(counts[fit, photos, None, None])).reshape(-1, places.channels)
            sums[fit] += weighted.T @ weighted
    covariances: Floats = sums / (places.per_photo * counts.sum(axis=1)[:, None, None])
    return covariances


def _square_root(matrix: Floats) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    root: Floats = vectors * np.sqrt(np.abs(values)) @ vectors.T
    return root


class TransferTest(BaseModel):
    """Of one class and one concept, at one layer."""

    label: int
    layer: str
    class_images: list[str]
    others: list[str]
    concept: LayerImages
    negatives: LayerImages
    candidates: list[str]  # the negatives that may stand in
    design: Design
    seed: int

    def rows(self, of: StoredModel, detectors_at: DetectorsAt) -> Iterator[EffectRow]:
        """One for each side and head. A side that has the concept loses it, and negatives stand in for it too."""
        detectors = detectors_at(self.layer)
        concept = self.concept.places(of.store, self.layer)
        if concept.channels > min(MOST_CHANNELS, len(concept) / PLACES_PER_CHANNEL):
            return
        counts = refit_counts(self.concept.photos, self.concept.design, np.random.default_rng([self.seed, 1]))
        negatives = self.negatives.places(of.store, self.layer)
        transport = fit_transport(negatives, negative_counts(self.negatives), concept, counts, detectors.is_rectified)
        concept_level = (transport.ends[0] - transport.starts[0]) @ detectors.weights[0]
        for side, photos in {OWN: self.class_images, OTHER: self.others}.items():
            photos = of.with_output(photos, self.label)
            if len(photos) < FEWEST_SCORED:
                continue
            means = self._places(photos, of).means()
            level = (means.mean(axis=0) - transport.starts[0]) @ detectors.weights[0]
            yield from self._measured(side, photos, transport, of, has_concept=level > concept_level / 2)
            if level > PARTLY * concept_level and (stand_ins := self._stand_ins(side, means, transport, of)):
                yield from self._measured(STANDING_IN[side], stand_ins, transport, of, has_concept=False)

    def _stand_ins(self, side: str, side_means: Floats, transport: Transport, of: StoredModel) -> list[str]:
        def outcomes_of(photos: list[str]) -> Outcomes:
            with_cue = self._transferred(photos, np.zeros(len(photos), np.intp), transport, of)
            return Outcomes(with_cue, of.logits(photos), self.label, of.model.info.head)

        if not self.candidates:
            return []
        means_with_cue = transport.moved(self._places(self.candidates, of).means(), fit=0)
        return stand_ins_for(side, side_means, self.candidates, means_with_cue, outcomes_of)

    def _measured(
        self, side: str, photos: list[str], transport: Transport, of: StoredModel, has_concept: bool
    ) -> Iterator[EffectRow]:
        trials = Trials.on(TRANSFER, photos)
        passed = trials.photos_of(np.arange(len(trials.numbers)))
        as_they_are = of.logits(passed)
        changed = self._transferred(passed, trials.fits, transport.reversed() if has_concept else transport, of)
        with_cue, without = (as_they_are, changed) if has_concept else (changed, as_they_are)
        for head in of.model.info.possible_heads:
            outcomes = Outcomes(with_cue, without, self.label, head)
            differences = outcomes.differences(is_contender=outcomes.wins_once()[trials.numbers])
            effect = trials.effect(outcomes, differences, self.concept.photos, self.design, self.seed)
            row = effect_row(TRANSFER, head, effect, side, self.layer)
            if head == of.model.info.head:
                pairs = [(photo, photo) for photo in photos]
                row["contrast"] = typical_contrast(TRANSFER, pairs, outcomes.first(len(photos)), of.photos)
            yield row

    def _transferred(self, photos: list[str], fits: Codes, transport: Transport, of: StoredModel) -> Floats:
        """The logits of these images, each with its own fit."""
        logits = np.empty((len(photos), of.model.info.class_count))
        for batch in Trials.batches(np.arange(len(photos)), of.model.batch_size()):
            shown = [photos[number] for number in batch]
            moved = transport.applied(self._places(shown, of).of(slice(None)), fits[batch])
            logits[batch] = of.continued(self.layer, shown, moved)
        return logits

    def _places(self, photos: list[str], of: StoredModel) -> Places:
        return self.concept.places(of.store, self.layer, photos)
