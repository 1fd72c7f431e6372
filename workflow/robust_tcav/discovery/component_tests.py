"""Each component's finding, by the tests and the rule that it gets when a study names it as a concept."""

from collections.abc import Iterator, Mapping
from functools import cache, cached_property

from robust_tcav.core.shuffling import shuffled
from robust_tcav.discovery.component_maps import ClassImages
from robust_tcav.discovery.ranking import Finding, ranked_findings
from robust_tcav.images.components import Component
from robust_tcav.images.design import FEWEST_SCORED, Design
from robust_tcav.images.regions import LARGEST_COVERED, Region, usual_area
from robust_tcav.reliance.background import Background
from robust_tcav.reliance.concept_detectors import ConceptImages, FittedDetectors
from robust_tcav.reliance.effect_sizes import DOES_NOT_RELY
from robust_tcav.reliance.layer_tests import LayerTests
from robust_tcav.reliance.negatives import LayerImages, background_of
from robust_tcav.reliance.region_test import RegionTest
from robust_tcav.reliance.rows import EffectRow, LayerRow
from robust_tcav.store.stored_model import StoredModel


class ComponentTests:
    """Of one class at one layer. A small component is covered, and a large one is erased."""

    def __init__(self, of: ClassImages, layer: str, stored: StoredModel) -> None:
        self._of = of
        self._layer = layer
        self._stored = stored
        self._shapes = {layer: of.shapes[layer]}

    def findings(self, components: Mapping[str, Component]) -> list[Finding]:
        """From the largest reliance down. Most components matter little, which a few covers are enough to show."""
        small = {key for key, component in components.items() if usual_area(_examples(component)) <= LARGEST_COVERED}
        erased = {key: list(self._erased(component)) for key, component in components.items() if key not in small}
        covered = {key: list(self._covered(components[key], FEWEST_SCORED)) for key in components if key in small}
        for row in self._ranked(erased, covered):
            is_surely_small = max(-row["reliance_low"], row["reliance_high"]) < row["min_reliance"]
            if row["concept"] in small and not (is_surely_small and row["finding"] == DOES_NOT_RELY):
                covered[row["concept"]] = list(self._covered(components[row["concept"]], None))
        return self._ranked(erased, covered)

    def _ranked(self, erased: dict[str, list[LayerRow]], covered: dict[str, list[EffectRow]]) -> list[Finding]:
        return ranked_findings(self._of.gap.rows(self._stored), self._of.min_reliance, erased, covered)

    def _held_out(self, component: Component) -> list[str]:
        photos = {region.photo for region in component.regions}.difference(component.found_in)
        return shuffled(photos, self._of.seed, "reliance")

    def _covered(self, component: Component, most: int | None) -> Iterator[EffectRow]:
        regions = {region.photo: region for region in component.regions}
        held_out = self._held_out(component)
        photos = [*held_out, *(region.photo for region in _examples(component))][:most]
        test = RegionTest(
            label=self._of.label,
            class_images=held_out[:most],
            others=self._of.gap.others,
            regions={photo: regions[photo] for photo in photos},
            is_a_place=False,
            is_small=True,
            is_rejected=False,
            design=self._of.design,
            seed=self._of.seed,
        )
        return test.rows(self._stored)

    def _erased(self, component: Component) -> Iterator[LayerRow]:
        of = self._of
        regions = _examples(component)
        concept = ConceptImages(
            shapes=self._shapes,
            photos=[region.photo for region in regions],
            design=of.design,
            seed=of.seed,
            twins=[],
            regions=regions,
            sizes=[self._stored.photos.size_of(region.photo) for region in regions],
            framing=self._stored.model.framing,
        )

        @cache
        def detectors_at(layer: str) -> FittedDetectors:
            return concept.detectors(self._stored.store, layer, self._negatives, self._background)

        held_out = self._held_out(component)
        tests = LayerTests(
            shapes=self._shapes,
            photos=held_out,
            design=of.design,
            seed=of.seed,
            label=of.label,
            others=[],
            concept_photos=concept.photos,
            negatives=of.negatives,
            has_own_negatives=bool(of.negative_classes),
            is_isolated=True,
            most_photos=len(held_out),
        )
        return tests.rows(self._stored, detectors_at)

    @cached_property
    def _negatives(self) -> LayerImages:
        of = self._of
        design = Design(strata=dict(zip(of.negatives, of.negative_classes, strict=False)))
        return LayerImages(
            shapes=self._shapes, photos=of.negatives, design=design, seed=of.seed, classes=of.negative_classes
        )

    @cached_property
    def _background(self) -> Background:
        return background_of(self._stored.store, self._negatives, self._layer)


def _examples(component: Component) -> list[Region]:
    return [region for region in component.regions if region.photo in component.found_in]
