"""Fit one concept's CAVs, or one group of controls, at every layer."""

from pathlib import Path

from robust_tcav.store.cav_files import save_contrasts
from robust_tcav.store.packs import Store
from robust_tcav.tcav.fitting import Fitting


def run(output: Path, store: Path, fitting: Fitting) -> None:
    row_stores = Store(store)
    save_contrasts(output, (contrast for layer in fitting.layers for contrast in fitting.contrasts(row_stores, layer)))
