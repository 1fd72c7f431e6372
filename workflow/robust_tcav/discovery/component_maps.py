"""One class's components at one layer, and where they lie in its photos."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robust_tcav.backends.outputs import Target
from robust_tcav.core.blocks import Floats, Values
from robust_tcav.core.shuffling import shuffled
from robust_tcav.discovery.factorisation import SHOWN, Components, find_components
from robust_tcav.discovery.sink_tokens import WithoutSinks, has_sinks, is_sink
from robust_tcav.reliance.locations import peaks
from robust_tcav.reliance.negatives import LayerImages
from robust_tcav.reliance.places import Places
from robust_tcav.reliance.resampling import refit_counts
from robust_tcav.store.packs import Store

MOST_FACTORISED = 200  # photos
REFITS = 4


class ClassImages(LayerImages):
    name: str
    label: int
    target: Target
    negatives: list[str]
    grids: dict[str, tuple[int, int] | None]  # by layer
    components: int
    min_reliance: float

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
        """By class photo: components × (presence, x, y)."""
        found = np.concatenate([np.stack(peaks(block), axis=2) for block in self.in_blocks(self.of.photos)])
        return dict(zip(self.of.photos, found, strict=True))

    def showing(self, index: int, photos: list[str], least: float = SHOWN) -> list[str]:
        return [photo for photo in photos if self.peaks[photo][index, 0] >= least]

    def strongest(self, index: int, photos: list[str]) -> list[str]:
        return sorted(photos, key=lambda photo: (-self.peaks[photo][index, 0], photo))

    def one_a_group(self, index: int) -> list[str]:
        """Each group's strongest photo, from the strongest down."""
        firsts: dict[str, str] = {}
        photos = self.strongest(index, self.of.photos)
        return [photo for photo in photos if firsts.setdefault(self.of.group_of(photo), photo) == photo]

    def maps(self, index: int, photos: list[str]) -> Values:
        return np.concatenate([block[:, index] for block in self.in_blocks(photos)])

    def in_blocks(self, photos: list[str]) -> Iterator[Values]:
        """Photos × components × rows × columns."""
        for _, block in self.patches(photos).blocks():
            yield self.components.presence(block).swapaxes(1, 2).reshape(len(block), -1, *self.grid)

    def erased(self, index: int, photos: list[str]) -> Values:
        """Their flattened activations without the component."""
        places = self.of.places(self.store, self.layer, photos).of(slice(None)).copy()
        patches = places[:, -math.prod(self.grid) :]
        np.copyto(patches, self.components.erased(patches, index), where=~is_sink(patches) if self._has_sinks else True)
        return places.reshape(len(photos), -1)

    def patches(self, photos: list[str]) -> Places:
        return self._as(WithoutSinks if self._has_sinks else Places, photos)

    @cached_property
    def _has_sinks(self) -> bool:
        return len(self.of.shapes[self.layer]) == 2 and has_sinks(self._as(Places, self.of.negatives))

    def _as(self, kind: type[Places], photos: list[str]) -> Places:
        return kind(self.store.activations(self.layer).rows(photos), self.of.shapes[self.layer], math.prod(self.grid))
