"""The pixel test of a concept whose regions are known.

- A small region is covered from the same image. If it is rejected, it is also moved into images that lack it.
- A large place, such as all outside the lungs, is filled from an image of the class, and from one of another class.
- Any other large region is left to the layer tests, since what fills it would bring another class's subject along.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import compress, cycle

import numpy as np

from robust_tcav.images.covering import grown
from robust_tcav.images.design import FEWEST_SCORED, FEWEST_TESTED
from robust_tcav.images.masks import as_text, from_text
from robust_tcav.images.regions import Cover, Region
from robust_tcav.reliance.columns import BLANK, COVER, OWN, PAIR, SWAP, TRANSPLANT
from robust_tcav.reliance.effects import gap_between, leads
from robust_tcav.reliance.pixel_test import PairedTest, Pairs
from robust_tcav.reliance.rows import EffectRow
from robust_tcav.store.stored_model import StoredModel

MOST_TRANSPLANTS = 50  # on each side
SURROUNDINGS = 32  # cells round a mask, from which the soft edge of its transplant is taken
STANDS_OUT = {COVER: 0.3, SWAP: 0.5}  # of the class's gap; any other filling of a large place sways it a little
TIMES_THE_NOISE = 4
DILUTED = 0.6  # of the effect on the images that stand out: a mean over all that is larger does them justice
NEGLIGIBLE = 0.05  # of the gap: a cover that does less needs no control


class RegionTest(PairedTest):
    regions: dict[str, Region]  # by image, in a random order
    is_a_place: bool
    is_small: bool
    is_rejected: bool

    def rows(self, of: StoredModel) -> Iterator[EffectRow]:
        """One for each test, side and head."""
        marked = {side: [photo for photo in photos if photo in self.regions] for side, photos in self.sides.items()}
        if self.is_small:
            yield from self._covered(marked, of)
            if self.is_rejected:
                yield from self._moved(marked[OWN] or list(self.regions), of)
        elif self.is_a_place and min(map(len, marked.values())) >= FEWEST_TESTED:
            for side, photos in marked.items():
                yield from self._with_rare_cue(SWAP, side, partial(self._swaps, photos, marked, of), of)
        elif self.is_rejected:
            photos = marked[OWN] or list(self.regions)
            blanked = {photo: (photo, of.photos.add_covered(self.regions[photo].cover())) for photo in photos}
            yield from self._measured(BLANK, OWN if marked[OWN] else None, blanked, of)

    def _covered(self, marked: dict[str, list[str]], of: StoredModel) -> Iterator[EffectRow]:
        for side, photos in marked.items():
            if len(photos) >= FEWEST_TESTED:
                yield from self._with_rare_cue(COVER, side, partial(self._covers, photos, of), of)
        if max(map(len, marked.values())) < FEWEST_SCORED:
            for answer, pairs in self._by_side(self._covers(list(self.regions), of, is_repeat=False), of).items():
                yield from self._measured(PAIR, answer, pairs, of)

    def _covers(self, photos: list[str], of: StoredModel, is_repeat: bool) -> Pairs:
        covers = [self.regions[photo].cover() for photo in photos]
        covers = [cover.again() for cover in covers] if is_repeat else covers
        return self._covered_fairly(covers, of, NEGLIGIBLE * self._gap(of))

    def _gap(self, of: StoredModel) -> float:
        return gap_between(
            *(leads(of.logits(photos), self.label, of.model.info.head) for photos in self.sides.values())
        )

    def _moved(self, donors: list[str], of: StoredModel) -> Iterator[EffectRow]:
        """The control gets the part of the donor that would cover its region."""
        for side, photos in self.sides.items():
            lacking = [photo for photo in photos if photo not in self.regions or (self.is_a_place and side != OWN)]
            pairs = {}
            for photo, donor in zip(lacking[:MOST_TRANSPLANTS], cycle(donors)):
                region = self.regions[donor]
                sources = as_text(grown(from_text(region.mask), SURROUNDINGS)), as_text(region.cover().usable)
                with_cue, without = (Cover(photo=photo, mask=region.mask, donor=donor, source=part) for part in sources)
                pairs[photo] = of.photos.add_covered(with_cue), of.photos.add_covered(without)
            if len(pairs) >= FEWEST_SCORED:
                plain = {photo: (with_cue, photo) for photo, (with_cue, _) in pairs.items()}
                yield from self._measured(TRANSPLANT, side, self._with_control(plain, [pairs], of), of)

    def _swaps(self, photos: list[str], marked: dict[str, list[str]], of: StoredModel, is_repeat: bool) -> Pairs:
        """No image is its own donor. A repeat gives the same donors to other images."""
        photos = photos[:MOST_TRANSPLANTS]
        pairs = {}
        for turn in range(len(photos)):
            photo = photos[turn - is_repeat]
            donors = (of_side[(turn + 1) % len(of_side)] for of_side in marked.values())
            mask = self.regions[photo].mask
            with_cue, without = (
                Cover(photo=photo, mask=mask, donor=donor, source=self.regions[donor].mask) for donor in donors
            )
            pairs[photo] = of.photos.add_covered(with_cue), of.photos.add_covered(without)
        return pairs

    def _with_rare_cue(
        self, test: str, side: str, pairs_of: Callable[[bool], Pairs], of: StoredModel
    ) -> Iterator[EffectRow]:
        """A place may hold a cue in few images, or in as many of each class, which a mean over all would hide.

        So those that stand out are measured apart. They were chosen by their effect, so new pairs must show it too.
        """
        pairs = pairs_of(False)
        yield from self._measured(test, side, pairs, of)
        if not self.is_a_place:
            return
        gap = self._gap(of)
        shares = self._lead_changes(pairs, of) / gap
        direction = max((1, -1), key=lambda sign: np.sum(sign * shares > STANDS_OUT[test]))
        limit = STANDS_OUT[test]
        if test == COVER and len(opposite := shares[direction * shares < 0]):  # these show what any cover may do
            limit = max(limit, TIMES_THE_NOISE * float(np.sqrt(np.mean(opposite**2))))
        stands_out = direction * shares > limit
        if stands_out.sum() >= FEWEST_TESTED and abs(shares.mean()) < DILUTED * abs(shares[stands_out].mean()):
            repeated = dict(compress(pairs_of(True).items(), stands_out))
            if direction * self._lead_changes(repeated, of).mean() / gap > limit:
                yield from self._measured(test, side, repeated, of)
