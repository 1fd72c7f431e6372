"""Fit one concept's detectors at every layer."""

from pathlib import Path

from robust_tcav.reliance.background import Background
from robust_tcav.reliance.concept_detectors import ConceptImages, FittedDetectors
from robust_tcav.reliance.negatives import LayerImages
from robust_tcav.store.detector_files import load_at_layer, save_by_layer
from robust_tcav.store.packs import Store


def run(output: Path, store: Path, concept: ConceptImages, negatives: LayerImages, background_file: Path) -> None:
    def fitted(layer: str) -> FittedDetectors:
        return concept.detectors(Store(store), layer, negatives, load_at_layer(Background, background_file, layer))

    save_by_layer(output, ((layer, fitted(layer)) for layer in concept.shapes))
