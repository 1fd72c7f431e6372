"""Fit one concept's detectors at every layer, or those of random photos, which show what chance gives."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from robust_tcav.core.blocks import Values
from robust_tcav.core.shuffling import shuffled
from robust_tcav.scores.background import Background
from robust_tcav.scores.detectors import Detectors, fit_detectors, fit_to_pairs, held_out_auc
from robust_tcav.scores.resampling import refit_counts
from robust_tcav.stages.describe_negatives import LayerPhotos
from robust_tcav.store.detector_files import load_at_layer, save_by_layer
from robust_tcav.store.packs import Store

RANDOM_CONCEPTS = 4
COMPARED_NEGATIVES = 100  # that held-out photos are ranked against


@dataclass(frozen=True)
class FittedDetectors(Detectors):
    mean: Values  # of the concept's places
    auc: float


DetectorsAt = Callable[[str], FittedDetectors]  # by layer


class ConceptPhotos(LayerPhotos):
    twins: list[str]  # of each photo, where the concept has pairs

    def counts(self) -> Values:
        """How often each fit takes each photo."""
        return refit_counts(self.photos, self.design, np.random.default_rng([self.seed, 1]))

    def detectors(self, store: Store, layer: str, negatives: LayerPhotos, background: Background) -> FittedDetectors:
        """The first is fitted to all the photos, and the others to resamples of them."""
        shown, usual = self.places(store, layer), negatives.places(store, layer)
        counts = self.counts()
        others = self.places(store, layer, self.twins or shuffled(negatives.photos, self.seed, "")[:COMPARED_NEGATIVES])
        if self.twins:
            fitted = fit_to_pairs(shown, others, counts, usual, background)
        else:
            fitted = fit_detectors(shown, counts, usual, background)
        auc = max(
            held_out_auc(*pair, counts) for pair in zip(fitted.readings(shown), fitted.readings(others), strict=True)
        )
        return FittedDetectors(**vars(fitted), mean=shown.weighted_means(counts[:1])[0], auc=auc)


class RandomPhotos(LayerPhotos):
    size: int

    def detectors(self, store: Store, layer: str, negatives: LayerPhotos, background: Background) -> FittedDetectors:
        """Each is fitted to another draw of the negatives."""
        draws = [shuffled(self.photos, self.seed, f"chance {each}")[: self.size] for each in range(RANDOM_CONCEPTS)]
        photos = sorted(set().union(*draws))
        counts = np.array([np.isin(photos, drawn) for drawn in draws], np.float32)
        whole = replace(background, centres=background.centres[:1].repeat(len(draws), axis=0))
        fitted = fit_detectors(self.places(store, layer, photos), counts, negatives.places(store, layer), whole)
        return FittedDetectors(**vars(fitted), mean=background.centres[0], auc=0.5)


def run(
    output: Path, store: Path, concept: RandomPhotos | ConceptPhotos, negatives: LayerPhotos, background_file: Path
) -> None:
    def fitted(layer: str) -> FittedDetectors:
        return concept.detectors(Store(store), layer, negatives, load_at_layer(Background, background_file, layer))

    save_by_layer(output, ((layer, fitted(layer)) for layer in concept.shapes))
