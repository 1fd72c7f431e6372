"""Fit one concept's CAVs, or one group of controls, at every layer."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from robust_tcav.cavs.fitting import Contrast, Pair, fit_cavs
from robust_tcav.cavs.methods import METHODS
from robust_tcav.store.cav_files import save_contrasts
from robust_tcav.store.packs import Store


class Fitting(BaseModel):
    layers: list[str]
    pairs: list[Pair]
    groups: dict[str, str]  # by photo
    methods: dict[str, dict[str, Any]]
    seeds: int
    test_fraction: float

    def contrasts(self, store: Store, layer: str) -> Iterator[Contrast]:
        methods = {name: METHODS[name].model_validate(settings) for name, settings in self.methods.items()}
        for pair in self.pairs:
            activations, sides = store.activations(layer).rows(pair.concept + pair.negatives), pair[2:]
            cavs = fit_cavs(activations, *sides, methods, self.seeds, self.test_fraction, groups=self.groups)
            yield Contrast(layer, *pair, cavs)


def run(output: Path, store: Path, fitting: Fitting) -> None:
    save_contrasts(output, (each for layer in fitting.layers for each in fitting.contrasts(Store(store), layer)))
