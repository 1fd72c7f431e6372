"""The directions of a layer that hold the concepts: where they change a place most, against the negatives' spread."""

from collections.abc import Iterator, Sequence
from functools import partial

from pydantic import BaseModel

from robust_tcav.backends.projection import Projection
from robust_tcav.core.blocks import Values
from robust_tcav.core.messages import StudyError
from robust_tcav.images.regions import LARGEST_COVERED, usual_area
from robust_tcav.reliance.edits import Pair
from robust_tcav.reliance.finder import SoughtConcept
from robust_tcav.reliance.negatives import background_of
from robust_tcav.repairing.projections import condensed, fit_projection
from robust_tcav.store.packs import Store

FEWEST_PAIRS = 5
RANK, FEWEST_EACH = 16, 2  # directions for all the concepts together, and for each of many
MOST_CHANNELS = 0.25  # of a layer's: the classes need the rest


class RemovedConcept(BaseModel):
    sought: SoughtConcept
    pairs: list[Pair]  # of its own, which shape the subspace
    held_out_pairs: list[Pair]  # of its own, which choose when the tuning stops


def projection_at(
    layer: str, concepts: Sequence[tuple[SoughtConcept, list[Pair]]], store: Store, rank: int | None
) -> Projection:
    negatives = concepts[0][0].negatives
    usual = negatives.places(store, layer)
    if rank and rank >= usual.channels:
        raise StudyError(f"rank is {rank}, but {layer} has only {usual.channels} channels. Lower it.")
    wanted = max(RANK, FEWEST_EACH * len(concepts))
    rank = rank or max(len(concepts), min(wanted, int(MOST_CHANNELS * usual.channels)))
    background = background_of(store, negatives, layer)
    centre = background.centres[0]
    changes = (condensed(_changes(concept, pairs, store, layer, centre)) for concept, pairs in concepts)
    projection = fit_projection(changes, centre, partial(background.whitened, negatives=usual), rank)
    if not projection.rank:
        raise StudyError(f"the concepts change nothing at {layer}. Check their images.")
    return projection


def _changes(concept: SoughtConcept, pairs: list[Pair], store: Store, layer: str, centre: Values) -> Iterator[Values]:
    """How each place that shows the concept differs from its twin, or else from the negatives' mean place."""
    images = concept.photos
    is_large = bool(images.regions) and usual_area(images.regions) > LARGEST_COVERED
    if images.twins and not is_large and len(pairs) >= FEWEST_PAIRS:
        shown, plain = (images.places(store, layer, list(side)) for side in zip(*dict.fromkeys(pairs), strict=True))
        return (block - plain.of(photos) for photos, block in shown.blocks())
    if images.regions and images.grid(layer):
        patches, inside = images.patches(store, layer)
        return ((block - centre) * inside[photos, :, None] for photos, block in patches.blocks())
    return (block - centre for _, block in images.places(store, layer).blocks())
