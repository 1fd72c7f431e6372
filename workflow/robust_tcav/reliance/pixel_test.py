"""The pixel test: show the model the same images with and without a cue, and compare its answers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from pydantic import BaseModel

from robust_tcav.backends.outputs import NUMBERS
from robust_tcav.core.blocks import Floats
from robust_tcav.images.design import FEWEST_SCORED, FEWEST_TESTED, Design
from robust_tcav.images.editing import Addition
from robust_tcav.images.filters import Filter
from robust_tcav.images.regions import Cover
from robust_tcav.images.stamps import Crops
from robust_tcav.reliance.columns import COVER, CROP, EDIT, OTHER, OWN, PAIR, STAMP
from robust_tcav.reliance.concept_detectors import DetectorsAt
from robust_tcav.reliance.contrasts import typical_contrast
from robust_tcav.reliance.edits import AT_ONCE, Editor, Pair
from robust_tcav.reliance.effects import LEAD, NO_COUNTS, RELIANCE, Outcomes, leads, mean_effect
from robust_tcav.reliance.finder import SoughtConcept
from robust_tcav.reliance.places import Places
from robust_tcav.reliance.rows import EffectRow, effect_row
from robust_tcav.reliance.stand_ins import STANDING_IN, stand_ins_for
from robust_tcav.store.stored_model import StoredModel

USUAL_DAMAGE = 0.25  # of an effect
LITTLE = 0.5  # of an edit's usual change: images that it changes less already have much of the cue
MOST_COMPARED = 25  # pairs, for that change

Pairs = dict[str, Pair]  # by the image that each was made from


def outcomes_of(pairs: Sequence[Pair], of: StoredModel, label: int) -> Outcomes:
    with_cue = of.logits([pair[0] for pair in pairs])
    without = of.logits([pair[1] for pair in pairs])
    return Outcomes(with_cue, without, label, of.model.info.head)


class PairedTest(BaseModel):
    """Of one class and one concept."""

    label: int
    class_images: list[str]
    others: list[str]
    design: Design
    seed: int

    @property
    def sides(self) -> dict[str, list[str]]:
        """A cue can move the class's images and the others differently."""
        return {OWN: self.class_images, OTHER: self.others}

    def _lead_changes(self, pairs: Pairs, of: StoredModel) -> Floats:
        outcomes = outcomes_of(list(pairs.values()), of, self.label)
        changes: Floats = np.nan_to_num(outcomes.differences(outcomes.wins_once())[LEAD])
        return changes

    def _with_control(self, plain: Pairs, controls: Iterable[Pairs], of: StoredModel, negligible: float = 0) -> Pairs:
        """The pairs that measure an edit fairly. Where `plain` has an unedited image, a control has the same damage.

        A control may hit the subject or another cue. So it can only take from the effect, and the next is tried while
        it takes much.
        """
        effect = self._lead_changes(plain, of).mean()
        if abs(effect) <= negligible:
            return plain
        least, best = np.inf, plain
        for pairs in controls:
            damage = effect - self._lead_changes(pairs, of).mean()
            if abs(damage) < least:
                least, best = abs(damage), pairs if damage * effect > 0 else plain
            if least <= USUAL_DAMAGE * abs(effect):
                break
        return best if least < 2 * abs(effect) else plain

    def _covered_fairly(self, covers: Sequence[Cover], of: StoredModel, negligible: float = 0) -> Pairs:
        add = of.photos.add_covered
        plain = {cover.photo: (cover.photo, add(cover)) for cover in covers}
        controls = (
            {cover.photo: (add(cover.elsewhere(mirror)), add(cover)) for cover in covers} for mirror in (None, 1, 0)
        )
        return self._with_control(plain, controls, of, negligible) if covers else {}

    def _by_side(self, pairs: Pairs, of: StoredModel) -> Mapping[str | None, Pairs]:
        """Pairs have no labels, so the model sorts them. Going by one image of each would bias the effect.

        If a side has few, all the pairs are also measured together, under None.
        """
        outcomes = outcomes_of(list(pairs.values()), of, self.label)
        if outcomes.head in NUMBERS:
            return {None: pairs}
        is_own = leads(outcomes.with_cue + outcomes.without, self.label, outcomes.head) > 0
        sides: dict[str | None, Pairs] = {OWN: {}, OTHER: {}}
        for (photo, pair), is_of_class in zip(pairs.items(), is_own, strict=True):
            sides[OWN if is_of_class else OTHER][photo] = pair
        if min(map(len, sides.values())) >= FEWEST_SCORED:
            return sides
        return {None: pairs} | {side: some for side, some in sides.items() if FEWEST_TESTED <= len(some) < len(pairs)}

    def _measured(self, test: str, side: str | None, pairs: Pairs, of: StoredModel) -> Iterator[EffectRow]:
        """It leaves out a pair that reaches the model as one image, or in which a segmentation lacks the class."""
        seen = {photo: pair for photo, pair in pairs.items() if not _are_same(pair, of)}
        has_output = ~np.isnan(outcomes_of(list(seen.values()), of, self.label).differences()[RELIANCE])
        photos = [photo for photo, is_kept in zip(seen, has_output, strict=True) if is_kept]
        outcomes = outcomes_of([seen[photo] for photo in photos], of, self.label)
        contrast = typical_contrast(test, [seen[photo] for photo in photos], outcomes, of.photos)
        for head in of.model.info.possible_heads if pairs else ():
            read = outcomes.under(head)
            differences = read.differences(is_contender=read.wins_once())
            effect = mean_effect(differences, photos, read.counts() if photos else NO_COUNTS, self.design, self.seed)
            row = effect_row(test, head, effect, images=side)
            row["unseen"] = len(pairs) - len(seen)
            row["contrast"] = contrast
            yield row


class PixelTest(PairedTest):
    """With the user's pairs, a stamp or an edit, and with covers wherever the detector finds the cue."""

    concept: SoughtConcept
    pairs: list[Pair]
    candidates: list[str]  # the negatives that may stand in
    layer: str  # at which they are chosen

    def rows(
        self, of: StoredModel, detectors_at: DetectorsAt, addition: Addition | None, finding: StoredModel | None = None
    ) -> Iterator[EffectRow]:
        """One for each test, side and head. Enough pairs on both sides replace the covers, which are rougher.

        Where nearly all of a side's images show the cue, they get it again, and negatives stand in for them too.
        `finding` is the model that the detectors were fitted to, if that is another one.
        """
        given = self._by_side({pair[0]: pair for pair in self.pairs}, of)
        pairs_suffice = None not in given
        sides = {} if pairs_suffice else self.sides
        editor = Editor(self.concept, detectors_at, addition, finding or of)
        adding = _test_of(addition, of)
        edits = editor.edits([photo for photos in sides.values() for photo in photos])
        for side, photos in sides.items():
            lacking = [photo for photo in photos if photo not in edits.shows]
            few_lack_it = len(lacking) < FEWEST_SCORED
            added = editor.added_pairs(photos if few_lack_it else lacking)
            yield from self._measured(adding, side, added, of)
            if len(added) >= FEWEST_SCORED and (few_lack_it or self._adds_little(added, of)):
                stand_ins = self._stand_ins(side, editor, of, finding or of)
                yield from self._measured(adding, STANDING_IN[side], stand_ins, of)
            covers = [cover for cover in edits.covers if cover.photo in photos]
            if len(covers) >= FEWEST_TESTED:
                yield from self._measured(COVER, side, self._covered_fairly(covers, of), of)
        for answer, pairs in given.items():
            yield from self._measured(PAIR, answer, pairs, of)

    def _adds_little(self, added: Pairs, of: StoredModel) -> bool:
        """Beside what it does to the concept's own pairs. No detector may find a cue that only dulls an image."""
        own = list(zip(self.concept.photos.photos, self.concept.photos.twins, strict=True))
        return _usual_change(list(added.values()), of) < LITTLE * _usual_change(own, of)

    def _stand_ins(self, side: str, editor: Editor, of: StoredModel, finding: StoredModel) -> Pairs:
        pairs = {photo: pair for photo, pair in editor.added_pairs(self.candidates).items() if not _are_same(pair, of)}
        if not pairs:
            return {}
        side_means = self._mean_places(self.sides[side], finding)
        means_with_cue = self._mean_places([with_cue for with_cue, _ in pairs.values()], finding)

        def outcomes(photos: list[str]) -> Outcomes:
            return outcomes_of([pairs[photo] for photo in photos], of, self.label)

        chosen = stand_ins_for(side, side_means, list(pairs), means_with_cue, outcomes)
        return {photo: pairs[photo] for photo in chosen}

    def _mean_places(self, photos: list[str], of: StoredModel) -> Floats:
        shape = self.concept.photos.shapes[self.layer]
        batches = (photos[start : start + AT_ONCE] for start in range(0, len(photos), AT_ONCE))
        return np.concatenate([Places(of.activations(self.layer, batch), shape).means() for batch in batches])


def _test_of(addition: Addition | None, of: StoredModel) -> str:
    if isinstance(addition, Crops) and addition.may_be_whole(of.model.framing):
        return CROP
    return EDIT if isinstance(addition, Filter) else STAMP


def _usual_change(pairs: list[Pair], of: StoredModel) -> float:
    """Of the pixels."""
    changes = [np.subtract(*map(of.pixels, pair), dtype=np.float32) for pair in pairs[:MOST_COMPARED]]
    return float(np.median([np.abs(change).mean() for change in changes]))


def _are_same(pair: Pair, of: StoredModel) -> bool:
    return np.array_equal(of.pixels(pair[0]), of.pixels(pair[1]))
