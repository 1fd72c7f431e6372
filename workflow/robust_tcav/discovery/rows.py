"""The rows of one class's components, which are found in some of its photos and measured on the others."""

from collections.abc import Mapping
from functools import cache
from typing import TypedDict

import numpy as np

from robust_tcav.core.blocks import Floats
from robust_tcav.discovery.artefacts import artefact_sign
from robust_tcav.discovery.component_images import InPhoto, as_concept, example_rows
from robust_tcav.discovery.component_maps import ClassImages, ComponentMaps
from robust_tcav.discovery.factorisation import SHOWN, correlations
from robust_tcav.discovery.settings import FEWEST_CASES
from robust_tcav.images.components import Component
from robust_tcav.images.design import FEWEST_SCORED, FEWEST_TESTED
from robust_tcav.reliance.concept_detectors import DetectorsAt
from robust_tcav.reliance.effects import RELIANCE, Outcomes
from robust_tcav.reliance.resampling import mean_intervals
from robust_tcav.reliance.rows import Reliance
from robust_tcav.steps.base import Rows, note
from robust_tcav.store.stored_model import StoredModel

MOST_ERASED = 30  # photos, for each component
NEAR = 0.3  # a correlation over places: below it, a concept is no help in naming a component
USUAL = 0.5  # of the negatives: what lies in one place of most photos is the network's own padding


class Erasure(Reliance):
    """What erasing a component does to the class's held-out images."""

    cases: int  # the held-out images or groups that show it


class NearestConcept(TypedDict):
    nearest_concept: str | None
    nearest_correlation: float


class ComponentRow(Erasure, NearestConcept):
    component: int
    rank: int
    min_reliance: float
    share: float  # of the class's images, those that show it
    negatives_share: float
    stability: float
    sign: str | None  # of an artefact
    concept_file: Component


class LocationRow(TypedDict):
    """Where a component is strongest in one image."""

    component: int
    sha256: str
    presence: float
    shows: bool
    x: float
    y: float
    held_out: bool


def discovery_rows(of: ClassImages, stored: StoredModel, concepts: Mapping[str, DetectorsAt]) -> Rows:
    def in_photo(photo: str, points: Floats) -> Floats:
        return stored.model.framing.in_photo(points, sizes(photo))

    sizes = cache(stored.photos.size_of)
    if len(of.photos) < FEWEST_SCORED or not of.factorised[1:]:
        need = f"at least {FEWEST_SCORED} photos, and several groups if they have any"
        yield note(f"Skipped “{of.name}”: it needs {need}. About 150 photos is usual.")
        return
    if not of.negatives:
        yield note(f"Skipped “{of.name}”: there are no other photos to compare it with. Add negatives.")
        return
    for layer, grid in of.grids.items():
        if not grid:
            yield note(f"Skipped {layer}: it has no grid of positions. Choose a feature map or a layer of tokens.")
        elif not len((found := ComponentMaps(of, layer, grid, stored.store)).components.patterns):
            yield note(f"Skipped “{of.name}” at {layer}: its photos do not differ from the negatives there.")
        else:
            for table, row in _layer_rows(found, stored, in_photo, concepts):
                yield table, {"class": of.name, "layer": layer, **row}


def _layer_rows(
    found: ComponentMaps, stored: StoredModel, in_photo: InPhoto, concepts: Mapping[str, DetectorsAt]
) -> Rows:
    of = found.of
    stability = found.components.stability
    held_out = set(found.of.held_out)
    erased = [_erasure(found, index, stored) for index in range(len(stability))]
    nearest = _nearest(found, concepts)
    elsewhere = np.concatenate([block.max(axis=(2, 3)) >= SHOWN for block in found.in_blocks(of.negatives)]).mean(
        axis=0
    )
    # A number from very few photos may be large by accident, so it ranks as if it were at most the minimum.
    limits = [np.inf if erasure["cases"] >= FEWEST_CASES else of.min_reliance for erasure in erased]
    reliances = np.array([erasure["reliance"] for erasure in erased])
    order: list[int] = np.lexsort((-reliances, -np.minimum(reliances, limits))).tolist()
    for number, index in enumerate(order, 1):
        row: ComponentRow = {
            **erased[index],
            **nearest[index],
            "component": number,
            "rank": number,
            "min_reliance": of.min_reliance,
            "share": len(found.showing(index, of.photos)) / len(of.photos),
            "negatives_share": elsewhere[index],
            "stability": stability[index],
            "sign": _sign(found, index) if elsewhere[index] < USUAL else None,
            "concept_file": as_concept(found, index, number, in_photo),
        }
        yield "discover", row
        for example in example_rows(found, index, stored.picture):
            yield "discover_examples", {"component": number, **example}
        for photo, peak in found.peaks.items():
            x, y = in_photo(photo, peak[index, 1:])
            location: LocationRow = {
                "component": number,
                "sha256": photo,
                "presence": peak[index, 0],
                "shows": peak[index, 0] >= SHOWN,
                "x": x,
                "y": y,
                "held_out": photo in held_out,
            }
            yield "discover_photos", location


def _erasure(found: ComponentMaps, index: int, stored: StoredModel) -> Erasure:
    """From the held-out photos that show the component, or else from the few that come nearest."""
    of, model = found.of, stored.model
    showing = found.showing(index, of.held_out)[:MOST_ERASED]
    photos = showing if len(showing) >= FEWEST_TESTED else found.strongest(index, of.held_out)[:FEWEST_TESTED]
    inputs = model.preprocess(np.stack([*map(stored.pixels, photos)]))
    after = model.continue_from(found.layer, found.erased(index, photos), inputs)
    before, after = np.stack([stored.store.logits().rows(photos)[:, :], after])
    outcomes = Outcomes(before, after, of.label, model.info.head)
    falls = outcomes.differences()[RELIANCE]
    [low], [high] = mean_intervals(falls[None], photos, of.design, of.seed)
    return {
        **outcomes.counts(),
        "reliance": falls.mean(),
        "reliance_low": low,
        "reliance_high": high,
        "photos": len(photos),
        "cases": len(set(map(of.group_of, showing))),
    }


def _sign(found: ComponentMaps, index: int) -> str | None:
    places = [found.peaks[photo][index, 1:] for photo in found.showing(index, found.one_a_group(index))]
    return artefact_sign(*np.reshape(places, (-1, 2)).T)


def _nearest(found: ComponentMaps, concepts: Mapping[str, DetectorsAt]) -> list[NearestConcept]:
    """For each component, the concept whose detector is high at the same places."""
    unnamed: NearestConcept = {"nearest_concept": None, "nearest_correlation": np.nan}
    if not concepts:
        return [unnamed] * len(found.components.patterns)
    names = [*concepts]
    detectors = [at(found.layer) for at in concepts.values()]
    ours = []
    theirs = []
    for _, block in found.patches(found.of.factorised).blocks():
        ours.append(found.components.presence(block))
        theirs.append(
            np.stack([detector.presence(block, np.zeros(len(block), np.intp)) for detector in detectors], axis=2)
        )
    likeness = correlations(*(np.concatenate(blocks).reshape(-1, blocks[0].shape[2]) for blocks in (ours, theirs)))
    return [
        {"nearest_concept": names[row.argmax()], "nearest_correlation": row.max()} if row.max() >= NEAR else unnamed
        for row in likeness
    ]
