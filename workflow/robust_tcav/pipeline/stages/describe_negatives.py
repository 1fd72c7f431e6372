"""Find what is usual among the negatives at every layer, which all their concepts' detectors start from."""

from pathlib import Path

from robust_tcav.reliance.negatives import LayerImages, background_of
from robust_tcav.store.detector_files import save_by_layer
from robust_tcav.store.packs import Store


def run(output: Path, store: Path, negatives: LayerImages) -> None:
    save_by_layer(output, ((layer, background_of(Store(store), negatives, layer)) for layer in negatives.shapes))
