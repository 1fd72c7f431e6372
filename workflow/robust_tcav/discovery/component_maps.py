"""One class's components at one layer, and where they lie in its images."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robust_tcav.backends.outputs import Target
from robust_tcav.core.blocks import Floats, Values
from robust_tcav.core.shuffling import shuffled
from robust_tcav.discovery.factorisation import SHOWN, Components, find_components, strongest_count
from robust_tcav.reliance.class_gap import ClassGap
from robust_tcav.reliance.detectors import mean_of_highest
from robust_tcav.reliance.locations import peaks
from robust_tcav.reliance.negatives import LayerImages
from robust_tcav.reliance.places import Places
from robust_tcav.reliance.resampling import refit_counts
from robust_tcav.reliance.sink_tokens import WithoutSinks, has_sinks
from robust_tcav.store.packs import Store

MOST_FACTORISED = 200  # images
REFITS = 4


class ClassImages(LayerImages):
    name: str
    label: int
    target: Target
    negatives: list[str]
    grids: dict[str, tuple[int, int] | None]  # by layer
    components: int
    min_reliance: float | None
    gap: ClassGap
    negative_classes: list[str]  # of each negative, where they are the other classes' images

    def group_of(self, photo: str) -> str:
        return self.design.groups.get(photo, photo)

    @cached_property
    def factorised(self) -> list[str]:
        """Half of the groups. The rest are held out, so that no component is measured where it was found."""
        groups = shuffled(set(map(self.group_of, self.photos)), self.seed, "discover")
        taken = set(groups[: min(len(groups) // 2, MOST_FACTORISED)])
        photos = [photo for photo in self.photos if self.group_of(photo) in taken]
        return sorted(shuffled(photos, self.seed, "discover")[:MOST_FACTORISED])

    @cached_property
    def held_out(self) -> list[str]:
        """In a random order."""
        taken = set(map(self.group_of, self.factorised))
        return shuffled((photo for photo in self.photos if self.group_of(photo) not in taken), self.seed, "held out")


@dataclass(frozen=True)
class ComponentMaps:
    """An `index` is a component's place in the factorisation."""

    of: ClassImages
    layer: str
    grid: tuple[int, int]
    store: Store

    @cached_property
    def components(self) -> Components:
        of, photos = self.of, self.of.factorised
        centre = self.patches(of.negatives).weighted_means(np.ones((1, len(of.negatives)), np.float32))[0]
        gradients = self.store.gradients(self.layer, of.label, of.target).rows(photos)
        slopes = Places(gradients, of.shapes[self.layer], math.prod(self.grid))
        counts = refit_counts(photos, of.design, np.random.default_rng([of.seed, 4]))[: 1 + REFITS]
        return find_components(self.patches(photos), slopes, centre, counts, of.components, of.seed)

    @cached_property
    def peaks(self) -> dict[str, Floats]:
        """By class image: components × (presence, x, y)."""
        blocks = [
            np.stack([self.strengths(block), *peaks(block)[1:]], axis=2) for block in self.in_blocks(self.of.photos)
        ]
        return dict(zip(self.of.photos, np.concatenate(blocks), strict=True))

    @cached_property
    def extents(self) -> list[int]:
        """How many places each component takes in the images that have most of it."""
        counts = np.concatenate([(block >= SHOWN).sum(axis=(2, 3)) for block in self.in_blocks(self.of.factorised)])
        largest = np.sort(counts, axis=0)[-strongest_count(len(counts)) :]
        extents: list[int] = np.maximum(1, np.median(largest, axis=0)).astype(int).tolist()
        return extents

    def strengths(self, block: Values) -> Values:
        """Images × components: the mean presence over its extent. Nearly any image has one place like a background."""
        flat = block.reshape(*block.shape[:2], -1)
        return np.stack([mean_of_highest(flat[:, index], count) for index, count in enumerate(self.extents)], axis=1)

    def showing(self, index: int, photos: list[str], least: float = SHOWN) -> list[str]:
        return [photo for photo in photos if self.peaks[photo][index, 0] >= least]

    def strongest(self, index: int, photos: list[str]) -> list[str]:
        return sorted(photos, key=lambda photo: (-self.peaks[photo][index, 0], photo))

    def one_a_group(self, index: int) -> list[str]:
        """Each group's strongest image, from the strongest down."""
        firsts: dict[str, str] = {}
        photos = self.strongest(index, self.of.photos)
        return [photo for photo in photos if firsts.setdefault(self.of.group_of(photo), photo) == photo]

    def maps(self, index: int, photos: list[str]) -> Values:
        return np.concatenate([block[:, index] for block in self.in_blocks(photos)])

    def in_blocks(self, photos: list[str]) -> Iterator[Values]:
        """Images × components × rows × columns."""
        for _, block in self.patches(photos).blocks():
            yield self.components.presence(block).swapaxes(1, 2).reshape(len(block), -1, *self.grid)

    def patches(self, photos: list[str]) -> Places:
        return self._as(WithoutSinks if self._has_sinks else Places, photos)

    @cached_property
    def _has_sinks(self) -> bool:
        return len(self.of.shapes[self.layer]) == 2 and has_sinks(self._as(Places, self.of.negatives))

    def _as(self, kind: type[Places], photos: list[str]) -> Places:
        return kind(self.store.activations(self.layer).rows(photos), self.of.shapes[self.layer], math.prod(self.grid))
