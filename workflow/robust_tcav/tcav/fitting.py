"""The CAVs of one concept, or of one group of controls, at every layer."""

from collections.abc import Iterator

from robust_tcav.cavs.fitting import Contrast, Fitter, Pair
from robust_tcav.core.blocks import grams
from robust_tcav.store.packs import Store


class Fitting(Fitter):
    layers: list[str]
    pairs: list[Pair]
    groups: dict[str, str]  # by image

    def contrasts(self, store: Store, layer: str) -> Iterator[Contrast]:
        rows = store.activations(layer).rows
        sides = [(tuple(pair.concept), tuple(pair.negatives)) for pair in self.pairs]
        for pair, gram in zip(self.pairs, grams(sides, rows), strict=True):
            yield self.fit(layer, pair, rows(pair.concept + pair.negatives), self.groups, gram)
