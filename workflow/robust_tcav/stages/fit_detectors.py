"""Fit one concept's detectors at every layer."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from robust_tcav.core.blocks import Values
from robust_tcav.core.shuffling import shuffled
from robust_tcav.scores.background import Background
from robust_tcav.scores.design import FEWEST_SCORED
from robust_tcav.scores.detectors import Detectors, fit_detectors, fit_to_pairs, held_out_auc
from robust_tcav.scores.readings import reading_profile
from robust_tcav.scores.resampling import refit_counts
from robust_tcav.stages.describe_negatives import LayerPhotos, negative_counts
from robust_tcav.store.detector_files import load_at_layer, save_by_layer
from robust_tcav.store.packs import Store

COMPARED_NEGATIVES = 100  # that held-out photos are ranked against
MOST_PLACES = 2**20  # in a profile of readings


@dataclass(frozen=True)
class FittedDetectors(Detectors):
    means: Values  # each concept photo's mean place
    auc: float
    concept_profiles: Values  # fits × ranks
    negative_profiles: Values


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
        return FittedDetectors(
            **vars(fitted),
            means=shown.means().astype(np.float32),
            auc=auc,
            concept_profiles=_profiles(fitted, store, layer, self, counts),
            negative_profiles=_profiles(fitted, store, layer, negatives, negative_counts(negatives)),
        )


def _profiles(detectors: Detectors, store: Store, layer: str, of: LayerPhotos, counts: Values) -> Values:
    """Each fit's, on the photos as that fit takes them. They are sorted by digest, so the first are a random few."""
    most = max(FEWEST_SCORED, MOST_PLACES // of.places(store, layer).per_photo)
    readings = detectors.at_each_place(of.places(store, layer, of.photos[:most]))
    taken = np.where(counts[:, :most].any(axis=1, keepdims=True), counts[:, :most], 1).astype(np.intp)
    return np.stack([reading_profile(own.repeat(times, axis=0)) for own, times in zip(readings, taken, strict=True)])


def run(output: Path, store: Path, concept: ConceptPhotos, negatives: LayerPhotos, background_file: Path) -> None:
    def fitted(layer: str) -> FittedDetectors:
        return concept.detectors(Store(store), layer, negatives, load_at_layer(Background, background_file, layer))

    save_by_layer(output, ((layer, fitted(layer)) for layer in concept.shapes))
