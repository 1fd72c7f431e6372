"""Fit one concept's CAVs, or one group of controls, at every layer."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from robust_tcav.cavs.fitting import fit_cavs
from robust_tcav.cavs.methods import METHODS
from robust_tcav.cavs.saved import Contrast, save_contrasts
from robust_tcav.images.negatives import Pair
from robust_tcav.store import Store


def run(
    output: Path,
    store: Path,
    layers: list[str],
    pairs: list[Pair],
    methods: dict[str, dict[str, Any]],
    seeds: int,
    test_fraction: float,
    groups: dict[str, str] | None = None,
) -> None:
    fitters = {name: METHODS[name].model_validate(settings) for name, settings in methods.items()}

    def contrasts() -> Iterator[Contrast]:
        for layer in layers:
            shelf = Store(store).activations(layer)
            for pair in pairs:
                activations = shelf.rows(pair.concept + pair.negatives)
                cavs = fit_cavs(activations, pair.concept, pair.negatives, fitters, seeds, test_fraction, groups=groups)
                yield Contrast(layer, *pair, cavs)

    save_contrasts(output, contrasts())
