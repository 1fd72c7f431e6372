"""One concept's detectors at a layer: one fitted to all its images, and more to resamples of them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from robust_tcav.core.blocks import Values
from robust_tcav.core.shuffling import shuffled
from robust_tcav.images.design import FEWEST_SCORED
from robust_tcav.reliance.background import Background
from robust_tcav.reliance.detectors import Detectors, fit_detectors, fit_to_pairs, held_out_auc
from robust_tcav.reliance.negatives import LayerImages, negative_counts
from robust_tcav.reliance.readings import reading_profile
from robust_tcav.reliance.resampling import refit_counts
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


class ConceptImages(LayerImages):
    twins: list[str]  # of each photo, where the concept has pairs

    def counts(self) -> Values:
        """How often each fit takes each photo."""
        return refit_counts(self.photos, self.design, np.random.default_rng([self.seed, 1]))

    def detectors(self, store: Store, layer: str, negatives: LayerImages, background: Background) -> FittedDetectors:
        """The first is fitted to all the photos, and the others to resamples of them."""
        shown = self.places(store, layer)
        usual = negatives.places(store, layer)
        counts = self.counts()
        others = self.places(store, layer, self.twins or shuffled(negatives.photos, self.seed, "")[:COMPARED_NEGATIVES])
        if self.twins:
            fitted = fit_to_pairs(shown, others, counts, usual, background)
        else:
            fitted = fit_detectors(shown, counts, usual, background)
        auc = max(
            held_out_auc(*pair, counts)
            for pair in zip(fitted.peaks_and_means(shown), fitted.peaks_and_means(others), strict=True)
        )
        return FittedDetectors(
            **vars(fitted),
            means=shown.means().astype(np.float32),
            auc=auc,
            concept_profiles=_profiles(fitted, store, layer, self, counts),
            negative_profiles=_profiles(fitted, store, layer, negatives, negative_counts(negatives)),
        )


def _profiles(detectors: Detectors, store: Store, layer: str, of: LayerImages, counts: Values) -> Values:
    """Each fit's, on the photos as that fit takes them. They are sorted by digest, so the first are a random few."""
    most = max(FEWEST_SCORED, MOST_PLACES // of.places(store, layer).per_photo)
    readings = detectors.at_each_place(of.places(store, layer, of.photos[:most]))
    taken = np.where(counts[:, :most].any(axis=1, keepdims=True), counts[:, :most], 1).astype(np.intp)
    return np.stack(
        [reading_profile(of_fit.repeat(times, axis=0)) for of_fit, times in zip(readings, taken, strict=True)]
    )
