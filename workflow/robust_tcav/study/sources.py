"""From what a model is asked to the sources of its images, by role. A study and a Python call both go through this."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from robust_tcav.core.messages import StudyError
from robust_tcav.experiments.base import Inspection, PhotoInspection
from robust_tcav.images.coco import annotations_in
from robust_tcav.images.components import Component, no_photos_of
from robust_tcav.images.filters import Filter
from robust_tcav.images.folders import ImageSource
from robust_tcav.images.negatives import SET_SIZE, SETS, NegativeSource
from robust_tcav.images.pairs import Pairing
from robust_tcav.images.region_sources import RegionSource
from robust_tcav.images.settings import Images, Matching
from robust_tcav.images.sources import Sources
from robust_tcav.images.stamps import Stamp
from robust_tcav.images.tables.cells import plain_text
from robust_tcav.images.word_regions import WordRegions
from robust_tcav.images.word_sources import WordSource
from robust_tcav.steps.base import ModelStep
from robust_tcav.study.concepts import Concept
from robust_tcav.study.experiments import place_of
from robust_tcav.study.images import DefaultNegatives, Negatives
from robust_tcav.study.questions import Question


class SetReader(Protocol):
    """Finds what a question's keys name: files in set_files.py, and a call's arguments in api/given_images.py.

    `place` is the key, for messages.
    """

    def source(self, spec: Images, place: str, files: bool = False, matching: Matching | None = None) -> ImageSource:
        """With `files`, a path may be that of a single image."""

    def addition(self, spec: Concept, place: str, seed: int) -> Stamp | Filter: ...

    def masks(self, folder: Path, place: str) -> ImageSource: ...

    def component(self, file: Path, place: str) -> Component: ...

    def word_regions(self, file: Path, place: str) -> WordRegions: ...


@dataclass(frozen=True)
class SourceBuilder:
    question: Question
    reader: SetReader
    seed: int
    steps: Mapping[str, ModelStep] = field(default_factory=dict)
    of_model: Collection[str] = ()  # the keys that a study gives under the model, and not at its top level
    shows_names: bool = True  # of files

    def sources(self) -> Sources:
        question = self.question
        place = self._place("classes")
        sources = Sources(
            classes={name: self._one_class(spec, f"{place}.{name}") for name, spec in question.classes.items()},
            concepts={},
            negatives=[],
            negatives_of={},
            added={name: added for name, step in self.steps.items() if (added := self._added(name, step))},
            shown={name: sets for name, step in self.steps.items() if (sets := self._shown(name, step))},
        )
        for name, spec in question.concepts.items():
            place = f"{self._place('concepts')}.{name}"
            if spec.shown:
                sources.concepts[name] = self.reader.source(spec.shown, place, matching=question.negatives_of[name])
            if spec.has_regions:
                sources.regions[name] = self._regions(name, spec, place, sources.classes)
            elif spec.has_words:
                sources.words[name] = self._words(spec, place, sources.classes)
            elif spec.is_paired:
                sources.pairings[name] = self._pairing(spec, place)
        self._add_negatives(sources)
        _share_groups(sources.folders())
        return sources

    def streamed(self) -> dict[str, ImageSource]:
        """By step. These images never reach the store."""
        sources = {}
        for name, step in self.steps.items():
            if asked := step.streamed_images():
                place = f"{place_of(name)}.{asked.key}"
                by_label = Matching(match=[asked.label_column] if asked.label_column else None)
                sources[name] = self.reader.source(asked.images, place, files=True, matching=by_label)
                sources[name].most = asked.limit
        return sources

    def _one_class(self, spec: Images, place: str) -> ImageSource:
        source = self.reader.source(spec, place)
        source.is_one_class = True
        return source

    def _place(self, key: str) -> str:
        return f"models.{self.question.model}.{key}" if key in self.of_model else key

    def _add_negatives(self, sources: Sources) -> None:
        """Concepts that have the same negatives share one source."""
        question = self.question
        specs: list[Negatives] = []  # of each of `sources.negatives`

        def index_of(spec: Negatives, place: str) -> int:
            if spec not in specs:
                specs.append(spec)
                sources.negatives.append(self._negatives(spec, place))
            return specs.index(spec)

        shared = self._place("negatives")
        for name, spec in question.concepts.items():
            place = f"{self._place('concepts')}.{name}"
            given_at = f"{place}.negatives" if spec.negatives else place if spec.plain else shared
            sources.negatives_of[name] = (
                None if spec.lies_in_images else index_of(question.negatives_of[name], given_at)
            )
        sources.background_of = {name: index_of(spec, shared) for name, spec in question.background_of.items()}

    def _negatives(self, spec: Negatives, place: str) -> NegativeSource:
        if not spec.pool:
            folders = [self.reader.source(folder, f"{place}.folders") for folder in spec.folders or ()]
            return NegativeSource(place=place, folders=folders, seed=self.seed)
        pool = self.reader.source(spec.pool, f"{place}.pool", matching=spec)
        if isinstance(spec, DefaultNegatives):
            return NegativeSource(place=place, folders=[pool], sizes=[SET_SIZE], sets=SETS, seed=self.seed, adapts=True)
        spare = max((step.spare_needed(spec.sets, spec.sizes) for step in self.steps.values()), default=0)
        return NegativeSource(
            place=place, folders=[pool], sizes=spec.sizes, sets=spec.sets, seed=self.seed, spare=spare
        )

    def _pairing(self, spec: Concept, place: str) -> Pairing:
        seed = self.seed if spec.seed is None else spec.seed
        addition = self.reader.addition(spec, place, seed) if spec.is_added else None
        plain = self.reader.source(spec.plain, f"{place}.{'onto' if addition else 'without'}") if spec.plain else None
        unknown = [key for key in ("size", "place") if spec.stamp and key not in spec.model_fields_set]
        count = spec.count or spec.sample
        return Pairing(place=place, addition=addition, unknown=unknown, plain=plain, count=count, seed=seed)

    def _regions(self, name: str, spec: Concept, place: str, classes: dict[str, ImageSource]) -> RegionSource:
        """They lie in the classes' images, unless the concept names others."""
        images = {"": self.reader.source(spec.found_in, f"{place}.found_in")} if spec.found_in else classes
        seed = self.seed if spec.seed is None else spec.seed
        count = spec.count or spec.sample
        regions = RegionSource(place=place, images=images, box=spec.box, outside=spec.outside, count=count, seed=seed)
        if spec.masks:
            regions.masks = self.reader.masks(spec.masks, f"{place}.masks")
        if spec.annotations:
            regions.annotations = annotations_in(spec.annotations, spec.category or name, f"{place}.annotations")
        if spec.component:
            regions.component = component = self.reader.component(spec.component, place)
            if not (found_in := spec.found_in or self.question.classes.get(component.of_class)):
                raise StudyError(f"{place}: {no_photos_of(component)}")
            regions.images = {"": _whole(self.reader.source(found_in, place))}
        if not regions.images:
            raise StudyError(f"{place}: there are no class images for its regions. Give their images as found_in.")
        return regions

    def _words(self, spec: Concept, place: str, classes: dict[str, ImageSource]) -> WordSource:
        images = {"": self.reader.source(spec.found_in, f"{place}.found_in")} if spec.found_in else classes
        if not images:
            raise StudyError(f"{place}: there are no class images to find its words in. Give some as found_in.")
        seed = self.seed if spec.seed is None else spec.seed
        if not spec.regions:
            return WordSource(place=place, images=images, words=spec.words, seed=seed)
        whole = {name: _whole(source) for name, source in images.items()}
        return WordSource(place=place, images=whole, regions=self.reader.word_regions(spec.regions, place), seed=seed)

    def _added(self, name: str, step: ModelStep) -> dict[str, list[ImageSource]]:
        return {
            concept: [self.reader.source(spec, f"experiments.{name}.{key}", files=True) for key, spec in named]
            for concept in self.question.concepts_in(step)
            if (named := step.photos_to_add(concept))
        }

    def _shown(self, name: str, step: ModelStep) -> dict[str, ImageSource]:
        sets: dict[str, ImageSource] = {}
        if isinstance(step, PhotoInspection):
            for number, spec in enumerate(step.photos, 1):
                title = spec.title() if self.shows_names else "photos"  # it may be a file's name
                source = self.reader.source(spec, f"experiments.{name}.photos", files=True)
                source.most = step.most_photos
                sets[f"{title} ({number})" if title in sets else title] = source
        elif isinstance(step, Inspection) and step.needs_rivals:
            categories = {self.question.concepts[tested].kind for tested in self.question.concepts_in(step)}
            for concept, spec in self.question.untested.items():
                if spec.shown and categories & {None, spec.kind}:
                    sets[concept] = self.reader.source(spec.shown, f"{self._place('concepts')}.{concept}")
        for label, request in step.labelled_images().items():
            sets[label] = self._one_class(request.images, f"{place_of(name)}.{request.key}")
            sets[label].up_to = None if request.images.count or request.images.sample else request.most
        if step.negatives_needed and (negatives := self.question.negatives):
            folders = [negatives.pool] if negatives.pool else negatives.folders or []
            for number, spec in enumerate(folders, 1):
                sets[f"negatives {number}"] = source = self.reader.source(spec, self._place("negatives"))
                source.up_to = math.ceil(step.negatives_needed / len(folders))
        return sets


def _whole(source: ImageSource) -> ImageSource:
    """Saved regions may lie in images that this study's `count` or `sample` passes over."""
    return source.model_copy(update={"count": None, "sample": None, "up_to": None})


def _share_groups(sources: Sequence[ImageSource]) -> None:
    """A table's patients are the same in every set that it gives, so naming their column once is enough."""
    listings = [(source.place, source.listing) for source in sources if source.listing]
    columns = {listing.sheet.path: listing.group for _, listing in listings if listing.group}
    for place, listing in listings:
        column = columns.get(listing.sheet.path)
        if listing.group and column and plain_text(listing.group) != plain_text(column):
            raise StudyError(f"{place}: group is '{listing.group}' here but '{column}' elsewhere. Use one per table.")
        listing.group = column
