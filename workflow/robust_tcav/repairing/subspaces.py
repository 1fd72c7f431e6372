"""The directions that a repair takes out of one layer.

A cue changes a layer differently on each kind of photo. Pairs made from random photos leave enough of it for tuning
to learn it again, so the pairs are made from the training photos.
"""

from collections.abc import Iterator, Sequence
from functools import partial

from pydantic import BaseModel

from robust_tcav.backends.projection import Projection
from robust_tcav.core.blocks import Values
from robust_tcav.reliance.edits import Pair
from robust_tcav.reliance.finder import SoughtConcept
from robust_tcav.reliance.negatives import background_of
from robust_tcav.repairing.projections import condensed, fit_projection
from robust_tcav.store.packs import Store

FEWEST_PAIRS = 5


class RemovedConcept(BaseModel):
    sought: SoughtConcept
    pairs: list[Pair]  # of its own, as far as this step may use them


def projection_at(
    layer: str, concepts: Sequence[tuple[RemovedConcept, list[Pair]]], store: Store, most: int
) -> Projection:
    """A concept with too few pairs goes by how its own photos, or its crops of them, differ from the negatives."""
    negatives = concepts[0][0].sought.negatives
    background = background_of(store, negatives, layer)

    def changes(concept: RemovedConcept, pairs: list[Pair]) -> Iterator[Values]:
        images = concept.sought.photos
        if len(pairs) < FEWEST_PAIRS and images.are_words and images.grid(layer):
            patches, inside = images.patches(store, layer)
            return ((block - background.centres[0]) * inside[photos, :, None] for photos, block in patches.blocks())
        if len(pairs) < FEWEST_PAIRS:
            return (block - background.centres[0] for _, block in images.places(store, layer).blocks())
        shown, plain = (negatives.places(store, layer, list(side)) for side in zip(*pairs, strict=True))
        return (block - plain.of(photos) for photos, block in shown.blocks())

    whitened = partial(background.whitened, negatives=negatives.places(store, layer))
    return fit_projection((condensed(changes(*concept)) for concept in concepts), background.centres[0], whitened, most)
