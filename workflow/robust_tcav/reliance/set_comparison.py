"""The model's answers to a concept's images, beside those to its negatives.

A layer test reads too little of a faint cue that fills the image, such as noise. This comparison has no such bias, but
it also counts all else in which the two sets differ. So it only supports or questions what the layers show.
"""

from collections.abc import Iterator

import numpy as np
from pydantic import BaseModel

from robust_tcav.backends.outputs import NUMBERS
from robust_tcav.core.blocks import Floats
from robust_tcav.images.appearance import MOST_LOOKED_AT, held_out_separation
from robust_tcav.images.bootstrap import resampled_weights
from robust_tcav.images.design import Design
from robust_tcav.reliance.columns import COMPARE
from robust_tcav.reliance.detectors import finds_concept
from robust_tcav.reliance.effects import CHANGED, NO_COUNTS, leads, mean_effect, measures_of
from robust_tcav.reliance.rows import EffectRow, effect_row
from robust_tcav.store.stored_model import StoredModel


class SetComparison(BaseModel):
    label: int
    concept: list[str]
    negatives: list[str]
    sides: list[list[str]]  # the class's images, and those that it is told from
    design: Design
    seed: int

    def rows(self, of: StoredModel) -> Iterator[EffectRow]:
        """One for each head."""
        concept, negatives = (of.with_output(photos, self.label) for photos in (self.concept, self.negatives))
        is_visible = self._is_visible(of)
        for head in of.model.info.possible_heads if concept and negatives else ():
            shown = measures_of(of.logits(concept), self.label, head, is_contender=False)
            usual = measures_of(of.logits(negatives), self.label, head, is_contender=False)
            differences = shown - usual.mean(axis=1, keepdims=True)
            counts = NO_COUNTS
            if head not in NUMBERS:  # of as many negatives as the concept has images
                with_cue, without = (round(side[CHANGED].mean() * len(concept)) for side in (shown, usual))
                counts = {"right_before": with_cue, "right_after": without}
            effect = mean_effect(differences, concept, counts, self.design, self.seed, self._errors(usual, negatives))
            row = effect_row(COMPARE, head, effect)
            row["visible"] = is_visible
            # Each is turned so that the concept lies above its negatives.
            direction = np.sign(effect["lead"])
            sets = (concept, *self.sides)
            of_concept, *sides = (direction * leads(of.logits(photos), self.label, head) for photos in sets)
            row["apart_from_classes"] = _is_apart(of_concept, sides)
            yield row

    def _errors(self, usual: Floats, negatives: list[str]) -> Floats:
        """Resamples × measures: how far the negatives' mean moves."""
        weights = resampled_weights(self.design.units(negatives), np.random.default_rng([self.seed, 5]), always=True)
        errors: Floats = (weights - 1) @ usual.T / len(negatives)
        return errors

    def _is_visible(self, of: StoredModel) -> bool:
        """Whether the concept shows in the pixels. If no layer then detects it, the model is blind to it."""
        concept = self.concept[:MOST_LOOKED_AT]
        negatives = self.negatives[:MOST_LOOKED_AT]
        units = self.design.units([*concept, *negatives])
        auc = held_out_separation(of.appearances(concept), of.appearances(negatives), units)
        return finds_concept(auc, int(self.design.units(concept).max()) + 1)


def _is_apart(concept: Floats, sides: list[Floats]) -> bool:
    """Whether its images also lie above the middle of the study's own. If not, it is the negatives that are unusual."""
    middle = np.nanmean([np.nanmean(side) for side in sides if not np.isnan(side).all()])
    return bool(concept.mean() - middle > 2 * concept.std() / np.sqrt(len(concept)))
