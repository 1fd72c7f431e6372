"""A cheap estimate of how far a class relies on each word, from stored activations and gradients alone."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from robust_tcav.core.blocks import Floats, Values
from robust_tcav.reliance.background import Background
from robust_tcav.reliance.concept_detectors import ConceptImages
from robust_tcav.reliance.detectors import TINY, Detectors
from robust_tcav.reliance.places import Places
from robust_tcav.reliance.readings import excess, ranks_of, reading_profile
from robust_tcav.store.packs import Store

AT_ONCE = 64  # words, whose readings at every place of a set are held
SAME_PATTERN = 0.55  # a cosine, after whitening


@dataclass(frozen=True)
class Screen:
    """Each array has a row for each word."""

    words: list[str]
    detectors: Detectors
    agreement: Floats
    profiles: Values  # of the readings in the word's own images

    @classmethod
    def of(
        cls, concepts: Mapping[str, ConceptImages], store: Store, layer: str, usual: Places, background: Background
    ) -> "Screen":
        fits = []
        agreements = []
        profiles = []
        for concept in concepts.values():
            every_image = np.ones((1, len(concept.photos)), np.float32)
            fit, agreement = concept.fitted_to_crops(store, layer, every_image, usual, background)
            fits.append(fit)
            agreements.append(agreement[0])
            profiles.append(reading_profile(fit.at_each_place(concept.places(store, layer))))
        detectors = Detectors(
            centres=np.concatenate([fit.centres for fit in fits]),
            patterns=np.concatenate([fit.patterns for fit in fits]),
            weights=np.concatenate([fit.weights for fit in fits]),
            is_rectified=background.is_rectified,
        )
        return cls(list(concepts), detectors, np.array(agreements), np.stack(profiles))

    def estimates(self, images: Places, gradients: Places, others: Places, seed: int) -> Floats:
        """What erasing would take from the class's output, to first order.

        It is discounted where a word's crops agree little, since the largest of many noisy estimates is too large.
        """
        rng = np.random.default_rng([seed, 5])
        effects = []
        for detectors, profiles in self._in_parts():
            slopes = np.concatenate([block @ detectors.patterns.T for _, block in gradients.blocks()])
            sides = zip(detectors.at_each_place(images), detectors.at_each_place(others), profiles, strict=True)
            for number, (readings, usual, profile) in enumerate(sides):
                ranks = ranks_of(readings, np.sort(readings, axis=None), rng)
                amounts = excess(readings, ranks, profile, reading_profile(usual))
                effects.append(np.sum(amounts * slopes[..., number]) / images.photos)
        estimates: Floats = np.array(effects) * self.agreement
        return estimates

    def merged(self, order: Sequence[str]) -> dict[str, list[str]]:
        """By the first of each group of words that share a pattern: the others."""
        products = self.detectors.weights @ self.detectors.patterns.T
        own = np.maximum(np.diag(products), TINY)
        cosines = np.sign(products) * np.sqrt(np.abs(products * products.T) / np.outer(own, own))
        groups: dict[int, list[str]] = {}
        for number in map(self.words.index, order):
            nearest = max(groups, key=cosines[number].__getitem__, default=None)
            if nearest is not None and cosines[number, nearest] >= SAME_PATTERN:
                groups[nearest].append(self.words[number])
            else:
                groups[number] = []
        return {self.words[first]: others for first, others in groups.items()}

    def _in_parts(self) -> Iterator[tuple[Detectors, Values]]:
        whole = self.detectors
        for start in range(0, len(self.words), AT_ONCE):
            part = slice(start, start + AT_ONCE)
            detectors = Detectors(whole.centres[part], whole.patterns[part], whole.weights[part], whole.is_rectified)
            yield detectors, self.profiles[part]
