"""The rows of one class's components, which are found in some of its images and measured on the others."""

from collections.abc import Mapping
from typing import TypedDict

import numpy as np

from robust_tcav.discovery.artefacts import artefact_sign
from robust_tcav.discovery.component_images import as_concept, example_rows
from robust_tcav.discovery.component_maps import ClassImages, ComponentMaps
from robust_tcav.discovery.component_tests import ComponentTests
from robust_tcav.discovery.factorisation import SHOWN, correlations
from robust_tcav.discovery.naming import Namer
from robust_tcav.discovery.settings import card_key
from robust_tcav.images.components import Component
from robust_tcav.images.design import FEWEST_SCORED
from robust_tcav.images.regions import LARGEST_COVERED, usual_area
from robust_tcav.reliance.concept_detectors import DetectorsAt
from robust_tcav.reliance.rows import Reliance
from robust_tcav.steps.base import Rows, note
from robust_tcav.steps.cards import contrast_row
from robust_tcav.store.stored_model import StoredModel

NEAR = 0.3  # a correlation over places: below it, a concept is no help in naming a component
USUAL = 0.5  # of the negatives: what lies in one place of most images is the network's own padding


class NearestConcept(TypedDict):
    nearest_concept: str | None
    nearest_correlation: float


class ComponentRow(Reliance, NearestConcept):
    component: int
    name: str
    rank: int
    finding: str
    obstacle: str | None
    evidence: str
    test: str
    cases: int  # the held-out images or groups that show it
    min_reliance: float
    share: float  # of the class's images, those that show it
    negatives_share: float
    area: float  # of its usual region, as a share of the image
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


def discovery_rows(of: ClassImages, stored: StoredModel, concepts: Mapping[str, DetectorsAt], namer: Namer) -> Rows:
    if len(of.photos) < FEWEST_SCORED or not of.factorised[1:]:
        need = f"at least {FEWEST_SCORED} images, and several groups if they have any"
        yield note(f"Skipped “{of.name}”: it needs {need}. About 150 images is usual.")
        return
    if not of.negatives:
        yield note(f"Skipped “{of.name}”: there are no other images to compare it with. Add negatives.")
        return
    for layer, grid in of.grids.items():
        if not grid:
            yield note(f"Skipped {layer}: it has no grid of positions. Choose a feature map or a layer of tokens.")
        elif not len((found := ComponentMaps(of, layer, grid, stored.store)).components.levels):
            yield note(f"Skipped “{of.name}” at {layer}: its images do not differ from the negatives there.")
        else:
            for table, row in _layer_rows(found, stored, concepts, namer.names(found, stored)):
                yield table, {"class": of.name, "layer": layer, **row}
    yield from map(note, namer.notes)


def _layer_rows(
    found: ComponentMaps, stored: StoredModel, concepts: Mapping[str, DetectorsAt], names: list[str]
) -> Rows:
    of = found.of
    stability = found.components.stability
    held_out = set(of.held_out)
    components = {str(index): as_concept(found, index, stored) for index in range(len(stability))}
    nearest = _nearest(found, concepts)
    elsewhere = np.concatenate([found.strengths(block) >= SHOWN for block in found.in_blocks(of.negatives)]).mean(
        axis=0
    )
    sizes = {photo: stored.photos.size_of(photo) for photo in of.photos}
    for number, finding in enumerate(ComponentTests(of, found.layer, stored).findings(components), 1):
        index = int(finding["concept"])
        component = components[finding["concept"]]
        area = usual_area(component.regions)
        may_be_mark = elsewhere[index] < USUAL and area <= LARGEST_COVERED
        row: ComponentRow = {
            **nearest[index],
            "component": number,
            "name": names[index],
            "rank": number,
            "finding": finding["finding"],
            "obstacle": finding["obstacle"],
            "evidence": finding["evidence"],
            "test": finding["test"],
            "reliance": finding["reliance"],
            "reliance_low": finding["reliance_low"],
            "reliance_high": finding["reliance_high"],
            "min_reliance": finding["min_reliance"],
            "photos": finding["photos"],
            "right_before": finding["right_before"],
            "right_after": finding["right_after"],
            "cases": len(set(map(of.group_of, found.showing(index, of.held_out)))),
            "share": len(found.showing(index, of.photos)) / len(of.photos),
            "negatives_share": elsewhere[index],
            "area": area,
            "stability": stability[index],
            "sign": _sign(found, index) if may_be_mark else None,
            "concept_file": component.model_copy(update={"number": number}),
        }
        yield "discover", row
        yield contrast_row(card_key(found.layer, number), finding["contrast"])
        for example in example_rows(found, index, stored.picture):
            yield "discover_examples", {"component": number, **example}
        for photo, peak in found.peaks.items():
            x, y = stored.model.framing.in_photo(peak[index, 1:], sizes[photo])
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


def _sign(found: ComponentMaps, index: int) -> str | None:
    places = [found.peaks[photo][index, 1:] for photo in found.showing(index, found.one_a_group(index))]
    return artefact_sign(*np.reshape(places, (-1, 2)).T)


def _nearest(found: ComponentMaps, concepts: Mapping[str, DetectorsAt]) -> list[NearestConcept]:
    """For each component, the concept whose detector is high at the same places."""
    unnamed: NearestConcept = {"nearest_concept": None, "nearest_correlation": np.nan}
    if not concepts:
        return [unnamed] * len(found.components.levels)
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
