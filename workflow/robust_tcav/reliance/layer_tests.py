"""The layer tests: take a concept's pattern out of a layer, or add it there, and let the network go on."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray

from robust_tcav.core.blocks import Floats, Values
from robust_tcav.images.design import FEWEST_TESTED
from robust_tcav.reliance.class_gap import ClassGap
from robust_tcav.reliance.columns import ADD, ERASE, OWN
from robust_tcav.reliance.concept_detectors import DetectorsAt, FittedDetectors
from robust_tcav.reliance.contrasts import typical_contrast
from robust_tcav.reliance.detectors import finds_concept
from robust_tcav.reliance.effects import CHANGED, LEAD, RELIANCE, Outcomes
from robust_tcav.reliance.finder import SoughtConcept
from robust_tcav.reliance.likeness import is_just_a_class, likeness
from robust_tcav.reliance.negatives import LayerImages
from robust_tcav.reliance.readings import excess, ranks_of, shortfall
from robust_tcav.reliance.rows import EffectRow, Example, LayerFacts, LayerRow, effect_row
from robust_tcav.reliance.trials import Trials, is_settled, most_erased
from robust_tcav.store.stored_model import StoredModel

SHOWN_PHOTOS = {"class": 3, "concept": 3}


class LayerTests(LayerImages):
    """Of one class and one concept. Its own images are the class's, in a random order."""

    label: int
    others: list[str]
    others_are_labelled: bool = False  # or else they are negatives
    concept_photos: list[str]
    negatives: list[str]  # a sample
    adds: bool = False
    has_own_negatives: bool = False  # they are the classes' images
    is_isolated: bool = False  # the concept differs from its negatives in the cue alone
    words_are_shown: bool | None = None  # for a concept that is words
    # A component whose regions lie in other images is erased only where it is found, since
    # a mean over the whole class would hide a rare cue.
    component: SoughtConcept | None = None
    most_photos: int
    gap: ClassGap | None = None  # where it is given, erasing stops early if the effect is a tiny share of it

    def rows(self, of: StoredModel, detectors_at: DetectorsAt) -> Iterator[LayerRow]:
        """One for each layer. It has the erasure's effect, and every test's under `effects`."""
        erased = self._erased_photos(of, detectors_at)
        is_the_class = cache(lambda: self._is_the_class(of, erased))  # the same at every layer, and often not needed
        for layer in self.shapes:
            detectors = detectors_at(layer)
            effects, falls = self._test(Trials.on(ERASE, erased), of, layer, detectors)
            if self.adds:
                effects += self._test(Trials.on(ADD, self._added_photos(of)), of, layer, detectors)[0]
            is_tiny = effects[0]["photos"] < len(erased)  # erasing stopped early
            facts = self._facts(of, layer, detectors, erased, not is_tiny and is_the_class())
            examples = self._examples(of, layer, detectors, falls)
            yield {**effects[0], **facts, "effects": effects, "examples": examples}

    def _erased_photos(self, of: StoredModel, detectors_at: DetectorsAt) -> list[str]:
        photos = self.photos
        if self.component:
            margins = self.component.margins(of.store, detectors_at, photos)
            limit = min(0, np.sort(margins)[-FEWEST_TESTED:][0])  # if fewer show it, the nearest are taken
            photos = [photo for photo, margin in zip(photos, margins, strict=True) if margin >= limit]
        return photos[: self.most_photos]

    def _added_photos(self, of: StoredModel) -> list[str]:
        """As many of the class's as of the others. A concept that only hides what an image shows then moves the two
        sides towards each other, and cancels out.
        """
        others = of.with_output(self.others, self.label)
        count = min(len(self.photos), len(others) or self.most_photos, max(1, self.most_photos // 2))
        return [*self.photos[:count], *others[:count]]

    def _test(
        self, trials: Trials, of: StoredModel, layer: str, detectors: FittedDetectors
    ) -> tuple[list[EffectRow], dict[str, float]]:
        """A row for each head, and each image's change in log-odds."""
        trials, changed = self._changed_logits(trials, of, layer, detectors)
        rows = self._effects(trials, changed, of, layer)
        with_cue, without = _with_and_without(trials, changed, of)
        outcomes = Outcomes(with_cue, without, self.label, of.model.info.head).first(len(trials.photos))
        if contrast := typical_contrast(trials.test, [(photo, photo) for photo in trials.photos], outcomes, of.photos):
            if trials.test == ERASE:
                contrast.layer = layer
                contrast.presence = self._presence([contrast.with_cue.sha256], of, layer, detectors)[0].tolist()
            rows[0]["contrast"] = contrast
        return rows, dict(zip(trials.photos, outcomes.differences()[RELIANCE].tolist(), strict=True))

    def _effects(self, trials: Trials, changed: Floats, of: StoredModel, layer: str) -> list[EffectRow]:
        """A row for each head."""
        with_cue, without = _with_and_without(trials, changed, of)
        rows = []
        is_counted = np.ones(len(trials.photos), bool)
        if trials.test == ADD and self.others:  # a class image that loses its answer may only have been hidden
            is_counted = np.isin(trials.photos, self.others)
        for head in of.model.info.possible_heads:
            outcomes = Outcomes(with_cue, without, self.label, head)
            differences = outcomes.differences()
            differences[CHANGED] *= is_counted[trials.numbers]
            effect = trials.effect(outcomes, differences, self.concept_photos, self.design, self.seed)
            rows.append(effect_row(trials.test, head, effect, OWN if trials.test == ERASE else None, layer))
        return rows

    def _changed_logits(
        self, trials: Trials, of: StoredModel, layer: str, detectors: FittedDetectors
    ) -> tuple[Trials, Floats]:
        """The passes that were needed, and the logits of each."""
        amounts = self._amounts(trials, of, layer, detectors)
        logits = of.logits(trials.photos)[trials.numbers]
        is_waiting = np.asarray(amounts.any(axis=1))

        def run(is_chosen: NDArray[np.bool_]) -> None:
            for batch in trials.batches(np.flatnonzero(is_chosen), of.model.batch_size()):
                photos = trials.photos_of(batch)
                places = self.places(of.store, layer, photos).of(slice(None))
                logits[batch] = of.continued(
                    layer, photos, detectors.without(places, amounts[batch], trials.fits[batch])
                )

        if self.gap and trials.test == ERASE:
            first, is_first = trials.first_look()
            suspects = most_erased(amounts[: len(trials.photos)].sum(axis=1))
            is_early = is_first | np.isin(np.arange(len(logits)), suspects)
            run(is_waiting & is_early)
            is_waiting &= ~is_early
            versions = of.logits(trials.photos)[suspects], logits[suspects]
            effects = self._effects(first, logits[is_first], of, layer)
            if all(
                is_settled(effect, Outcomes(*versions, self.label, head).differences()[LEAD], row["gap"])
                for head, effect, row in zip(of.model.info.possible_heads, effects, self.gap.rows(of), strict=True)
            ):
                return first, logits[is_first]
        run(is_waiting)
        return trials, logits

    def _amounts(self, trials: Trials, of: StoredModel, layer: str, detectors: FittedDetectors) -> Values:
        """Passes × places: how many patterns to take away."""
        rng = np.random.default_rng([self.seed, 3])
        amounts = []
        is_other = np.isin(trials.photos, self.others)
        for fit, readings in enumerate(detectors.at_each_place(self.places(of.store, layer, trials.photos))):
            numbers = trials.numbers[trials.fits == fit]
            tried = readings[numbers]
            ranks = np.empty(readings[numbers].shape)
            for side in np.unique(is_other[numbers]):  # ranked together, a side with the cue would take the top ranks
                rows = is_other[numbers] == side
                ranks[rows] = ranks_of(tried[rows], np.sort(readings[is_other == side], axis=None), rng)
            profiles = detectors.concept_profiles[fit], detectors.negative_profiles[fit]
            amounts.append(
                -shortfall(tried, ranks, *profiles) if trials.test == ADD else excess(tried, ranks, *profiles)
            )
        return np.concatenate(amounts, dtype=np.float32)

    def _is_the_class(self, of: StoredModel, photos: list[str]) -> bool:
        if self.is_isolated or min(len(self.others), len(photos)) < FEWEST_TESTED:
            return False
        rivals = self.others if self.others_are_labelled else []
        return is_just_a_class(of, self.label, self.concept_photos, self.negatives, photos, rivals)

    def _facts(
        self, of: StoredModel, layer: str, detectors: FittedDetectors, photos: list[str], is_the_class: bool
    ) -> LayerFacts:
        of_class = self.places(of.store, layer, photos).means()
        concept = detectors.means.astype(np.float64)
        centre = detectors.centres[0]
        weights = detectors.weights[0]
        return {
            "detector_auc": detectors.auc,
            "detected": finds_concept(detectors.auc, int(self.design.units(self.concept_photos).max()) + 1),
            "class_level": (of_class.mean(axis=0) - centre)
            @ weights
            / ((concept.mean(axis=0) - centre) @ weights or 1),
            "class_likeness": likeness(concept, of_class, centre),
            "is_the_class": is_the_class,
            "isolated": self.is_isolated,
            "repaired": layer in of.model.info.repaired_layers,
            "own_negatives": self.has_own_negatives
            if self.words_are_shown is None
            else bool(detectors.is_in_negatives),
            "is_words": self.words_are_shown is not None,
            "not_shown": self.words_are_shown is False,
        }

    def _examples(
        self, of: StoredModel, layer: str, detectors: FittedDetectors, falls: dict[str, float]
    ) -> list[Example]:
        """The class images that erasing changes most and some of the concept's, with where it is found in each."""
        direction = np.sign(sum(falls.values()))
        most = sorted(falls, key=lambda photo: -direction * falls[photo])[: SHOWN_PHOTOS["class"]]
        of_concept = self.concept_photos[: SHOWN_PHOTOS["concept"]]
        photos = [*most, *of_concept]
        roles = ["class"] * len(most) + ["concept"] * len(of_concept)
        maps = self._presence(photos, of, layer, detectors)
        return [
            {"role": role, "sha256": photo, "presence": presence}
            for role, photo, presence in zip(roles, photos, maps, strict=True)
        ]

    def _presence(self, photos: list[str], of: StoredModel, layer: str, detectors: FittedDetectors) -> Floats:
        places = self.places(of.store, layer, photos).of(slice(None))
        return detectors.presence(places, np.zeros(len(places), np.intp)).astype(np.float64).round(2)


def _with_and_without(trials: Trials, changed: Floats, of: StoredModel) -> tuple[Floats, Floats]:
    """The logits of each pass with the concept, and without it."""
    as_they_are = of.logits(trials.photos)[trials.numbers]
    return (changed, as_they_are) if trials.test == ADD else (as_they_are, changed)
