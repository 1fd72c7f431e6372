"""Fit one concept's CAVs, or one group of controls, at every layer."""

from collections.abc import Iterator
from pathlib import Path

from robust_tcav.cavs.fitting import Contrast, Fitter, Pair
from robust_tcav.core.blocks import grams
from robust_tcav.store.cav_files import save_contrasts
from robust_tcav.store.packs import Store


class Fitting(Fitter):
    layers: list[str]
    pairs: list[Pair]
    groups: dict[str, str]  # by photo

    def contrasts(self, store: Store, layer: str) -> Iterator[Contrast]:
        rows, sides = (
            store.activations(layer).rows,
            [(tuple(each.concept), tuple(each.negatives)) for each in self.pairs],
        )
        for pair, gram in zip(self.pairs, grams(sides, rows), strict=True):
            yield self.fit(layer, pair, rows(pair.concept + pair.negatives), self.groups, gram)


def run(output: Path, store: Path, fitting: Fitting) -> None:
    shelves = Store(store)
    save_contrasts(output, (each for layer in fitting.layers for each in fitting.contrasts(shelves, layer)))
