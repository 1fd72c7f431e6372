"""Each component's finding, by the tests and the rule that it gets when a study names it as a concept."""

from collections.abc import Iterator, Sequence
from functools import cache

from robust_tcav.core.shuffling import shuffled
from robust_tcav.core.tables import Row
from robust_tcav.discovery.component_maps import ClassImages
from robust_tcav.images.components import Component
from robust_tcav.images.design import Design
from robust_tcav.images.regions import LARGEST_COVERED, usual_area
from robust_tcav.reliance.background import Background
from robust_tcav.reliance.columns import PART_KINDS
from robust_tcav.reliance.concept_detectors import ConceptImages
from robust_tcav.reliance.findings import ranked
from robust_tcav.reliance.layer_tests import LayerTests
from robust_tcav.reliance.negatives import LayerImages, background_of
from robust_tcav.reliance.region_test import RegionTest
from robust_tcav.reliance.rows import LayerRow, RankingRow
from robust_tcav.reliance.tables import reliance_tables, with_keys
from robust_tcav.reliance.thresholds import Thresholds
from robust_tcav.store.stored_model import StoredModel


def findings_of(components: Sequence[Component], of: ClassImages, layer: str, stored: StoredModel) -> list[RankingRow]:
    """From the largest reliance down. Each one's `concept` is its component's place in the list."""
    design = Design(groups=of.design.groups, strata=dict(zip(of.negatives, of.negative_classes, strict=False)))
    negatives = LayerImages(
        shapes={layer: of.shapes[layer]}, photos=of.negatives, design=design, seed=of.seed, classes=of.negative_classes
    )
    background = background_of(stored.store, negatives, layer)
    rows: dict[str, list[Row]] = {kind: [] for kind in PART_KINDS}
    rows["gap"] += with_keys(of.gap.rows(stored), "", of.name, None)
    for index, component in enumerate(components):
        concept = _examples(component, negatives, stored)
        tested = shuffled({region.photo for region in component.regions} - set(concept.photos), of.seed, "reliance")
        is_small = usual_area(concept.regions) <= LARGEST_COVERED
        rows["layer_tests"] += with_keys(
            _erased(concept, tested, of, negatives, background, stored), "", of.name, str(index)
        )
        in_pixels = RegionTest(
            label=of.label,
            class_images=tested,
            others=[],
            regions={region.photo: region for region in component.regions},
            is_a_place=False,
            is_small=is_small,
            is_rejected=False,
            design=of.design,
            seed=of.seed,
        )
        rows["effects"] += with_keys(in_pixels.rows(stored), "", of.name, str(index))
    thresholds = Thresholds(expectations={}, min_reliance=of.min_reliance, min_accuracy=0)
    findings: list[RankingRow] = ranked(reliance_tables(rows), {"": {of.name: thresholds}}).to_dict("records")
    return findings


def _examples(component: Component, like: LayerImages, stored: StoredModel) -> ConceptImages:
    regions = [region for region in component.regions if region.photo in component.found_in]
    return ConceptImages(
        shapes=like.shapes,
        photos=[region.photo for region in regions],
        design=like.design,
        seed=like.seed,
        twins=[],
        regions=regions,
        sizes=[stored.photos.size_of(region.photo) for region in regions],
        framing=stored.model.framing,
    )


def _erased(
    concept: ConceptImages,
    tested: list[str],
    of: ClassImages,
    negatives: LayerImages,
    background: Background,
    stored: StoredModel,
) -> Iterator[LayerRow]:
    tests = LayerTests(
        shapes=concept.shapes,
        photos=tested,
        design=of.design,
        seed=of.seed,
        label=of.label,
        others=[],
        concept_photos=concept.photos,
        negatives=of.negatives,
        has_own_negatives=bool(of.negative_classes),
        is_isolated=True,
        most_photos=len(tested),
    )
    return tests.rows(stored, cache(lambda layer: concept.detectors(stored.store, layer, negatives, background)))
