"""Fit one concept's CAVs, or one group of controls, at every layer."""

from collections.abc import Iterator
from pathlib import Path

from robust_tcav.cavs.fitting import Contrast, Fitter, Pair
from robust_tcav.store.cav_files import save_contrasts
from robust_tcav.store.packs import Store


class Fitting(Fitter):
    layers: list[str]
    pairs: list[Pair]
    groups: dict[str, str]  # by photo

    def contrasts(self, store: Store, layer: str) -> Iterator[Contrast]:
        for pair in self.pairs:
            yield self.fit(layer, pair, store.activations(layer).rows(pair.concept + pair.negatives), self.groups)


def run(output: Path, store: Path, fitting: Fitting) -> None:
    save_contrasts(output, (each for layer in fitting.layers for each in fitting.contrasts(Store(store), layer)))
