"""The CAVs of one concept, or of one group of controls, at every layer."""

from collections.abc import Iterator

from robust_tcav.cavs.fitting import Contrast, Fitter, Pair
from robust_tcav.store.packs import Store


class Fitting(Fitter):
    layers: list[str]
    pairs: list[Pair]
    groups: dict[str, str]  # by image

    def contrasts(self, store: Store, layer: str) -> Iterator[Contrast]:
        return self.fit_each(layer, self.pairs, store.activations(layer).rows, self.groups)
