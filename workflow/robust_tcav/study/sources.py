"""From a study's keys to the folders and tables that one model's photos come from."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

from robust_tcav.core.messages import StudyError
from robust_tcav.experiments.base import Inspection, PhotoInspection
from robust_tcav.images.components import Component, no_photos_of, read_component
from robust_tcav.images.folders import ImageSource
from robust_tcav.images.further_inputs import columns_of
from robust_tcav.images.negatives import NegativeSource
from robust_tcav.images.pairs import Pairing
from robust_tcav.images.selection import Sources
from robust_tcav.images.settings import Images, Matching
from robust_tcav.images.stamps import Stamp, stamp_digest
from robust_tcav.images.tables.cells import plain_text
from robust_tcav.images.tables.listings import Listing
from robust_tcav.images.tables.reader import Sheet
from robust_tcav.steps.base import ModelStep
from robust_tcav.study.concepts import Concept
from robust_tcav.study.experiments import place_of
from robust_tcav.study.images import Negatives
from robust_tcav.study.schema import Study

Provide = Callable[[Images, int], Path]  # the folder where a job will draw or unpack these images, with this seed


class SourceFinder:
    def __init__(self, study: Study, model: str, provide: Provide) -> None:
        self._study = study
        self._provide = provide
        self._question = study.question(model)
        self._columns = columns_of(study.models[model].inputs)
        self._experiments = study.steps_on(self._question)

    def sources(self) -> Sources:
        question = self._question
        negatives: list[Negatives] = []
        classes = self._place("classes")
        concepts = self._place("concepts")
        negative_sources, pairings = [], {}

        def index_of(spec: Negatives, place: str) -> int:
            if spec not in negatives:
                negatives.append(spec)
                negative_sources.append(self._negatives(spec, place))
            return negatives.index(spec)

        negatives_of = {}
        shared = self._place("negatives")
        backgrounds = dict(question.background_of)
        for name, spec in question.concepts.items():
            place = f"{concepts}.{name}"
            if spec.is_paired:
                pairings[name] = self._pairing(spec, place)
            if (covered := pairings[name].plain if spec.component else None) and covered.component:
                negatives_of[name] = len(negatives)
                negatives.append(question.negatives_of[name])
                negative_sources.append(NegativeSource(place=place, folders=[covered]))
                others = [
                    target_class for key, target_class in question.classes.items() if key != covered.component.of_class
                ]
                if others:  # like discover, it can do without negatives
                    backgrounds.setdefault(name, Negatives(folders=[*others]))
                continue
            given_at = f"{place}.negatives" if spec.negatives else place if spec.plain else shared
            negatives_of[name] = index_of(question.negatives_of[name], given_at)
        background_of = {name: index_of(spec, shared) for name, spec in backgrounds.items()}
        sources = Sources(
            classes={name: self._source(spec, f"{classes}.{name}") for name, spec in question.classes.items()},
            concepts={
                name: self._source(spec.shown, f"{concepts}.{name}", matching=question.negatives_of[name])
                for name, spec in question.concepts.items()
                if spec.shown
            },
            negatives=negative_sources,
            negatives_of=negatives_of,
            pairings=pairings,
            background_of=background_of,
            added={name: added for name, step in self._experiments.items() if (added := self._added(name, step))},
            shown={name: sets for name, step in self._experiments.items() if (sets := self._shown(name, step))},
        )
        _share_groups(sources.folders())
        return sources

    def _place(self, key: str) -> str:
        model = self._question.model
        return f"models.{model}.{key}" if getattr(self._study.models[model], key) else key

    def _pairing(self, spec: Concept, place: str) -> Pairing:
        seed = self._study.seed if spec.seed is None else spec.seed
        stamp = None
        if spec.stamp:
            digest = stamp_digest(spec.stamp, place)
            stamp = Stamp(file=spec.stamp, digest=digest, size=spec.size, place=spec.place, seed=seed)
        plain = spec.plain and self._source(spec.plain, f"{place}.{'onto' if stamp else 'without'}")
        if spec.component:
            plain = self._covered(read_component(spec.component, place), spec.found_in, place)
        return Pairing(place=place, stamp=stamp, plain=plain, count=spec.count or spec.sample, seed=seed)

    def _covered(self, component: Component, found_in: Images | None, place: str) -> ImageSource:
        if not (images := found_in or self._question.classes.get(component.of_class)):
            raise StudyError(f"{place}: {no_photos_of(component)}")
        source = self._source(images, place)
        return source.model_copy(update={"component": component, "count": None, "sample": None})

    def streamed(self) -> dict[str, ImageSource]:
        """By step. These images never reach the store."""
        sources = {}
        for name, step in self._experiments.items():
            if asked := step.streamed_images():
                place = f"{place_of(name)}.{asked.key}"
                by_label = Matching(match=[asked.label_column] if asked.label_column else None)
                sources[name] = self._source(asked.images, place, files=True, most=asked.limit, matching=by_label)
        return sources

    def _negatives(self, spec: Negatives, place: str) -> NegativeSource:
        if not spec.pool:
            folders = [self._source(folder, f"{place}.folders") for folder in spec.folders or ()]
            return NegativeSource(place=place, folders=folders)
        pool = self._source(spec.pool, f"{place}.pool", matching=spec)
        seed = self._study.seed
        spare = max((step.spare_needed(spec.sets, spec.sizes) for step in self._experiments.values()), default=0)
        return NegativeSource(place=place, folders=[pool], sizes=spec.sizes, sets=spec.sets, seed=seed, spare=spare)

    def _added(self, name: str, experiment: ModelStep) -> dict[str, list[ImageSource]]:
        return {
            concept: [self._source(spec, f"experiments.{name}.{key}", files=True) for key, spec in named]
            for concept in self._question.concepts_in(experiment)
            if (named := experiment.photos_to_add(concept))
        }

    def _shown(self, name: str, experiment: ModelStep) -> dict[str, ImageSource]:
        sets: dict[str, ImageSource] = {}
        if isinstance(experiment, PhotoInspection):
            for number, spec in enumerate(experiment.photos, 1):
                title = spec.title() if self._study.report.photos else "photos"  # it may be a file's name
                source = self._source(spec, f"experiments.{name}.photos", files=True, most=experiment.most_photos)
                sets[f"{title} ({number})" if title in sets else title] = source
        elif isinstance(experiment, Inspection) and experiment.needs_rivals:
            categories = {self._question.concepts[tested].category for tested in self._question.concepts_in(experiment)}
            for concept, spec in self._question.untested.items():
                if spec.shown and categories & {None, spec.category}:
                    sets[concept] = self._source(spec.shown, f"{self._place('concepts')}.{concept}")
        for label, request in experiment.labelled_images().items():
            sets[label] = self._source(request.images, f"{place_of(name)}.{request.key}")
            sets[label].up_to = None if request.images.count or request.images.sample else request.most
        negatives = self._study.models[self._question.model].negatives or self._study.negatives
        if experiment.negatives_needed and negatives:
            folders = [negatives.pool] if negatives.pool else negatives.folders or []
            for number, spec in enumerate(folders, 1):
                sets[f"negatives {number}"] = source = self._source(spec, self._place("negatives"))
                source.up_to = math.ceil(experiment.negatives_needed / len(folders))
        return sets

    def _source(
        self, spec: Images, place: str, files: bool = False, most: int | None = None, matching: Matching | None = None
    ) -> ImageSource:
        """With `files`, a path may be that of a single photo."""
        seed = self._study.seed if spec.seed is None else spec.seed
        source = ImageSource(place=place, folder=spec.path or Path(), count=spec.count, sample=spec.sample, seed=seed)
        source.most = most
        source.is_provided = not (spec.path or spec.table)
        keys = spec.model_dump(include={"where", "group", "skip_missing"}) | {"inputs": self._columns}
        keys |= {"match": matching.match, "bands": matching.bands} if matching and matching.match else {}
        if not spec.has_rows and (needed := [column for column, default in self._columns if default is None]):
            raise StudyError(
                f"{place}: the model takes '{needed[0]}' from a table, and these photos come from none. Take them from "
                f"one, or write its input as {{column: {needed[0]}, default: NUMBER}}."
            )
        if spec.table:
            sheet = Sheet(spec.table, spec.separator, spec.header_row, spec.encoding, spec.sheet)
            source.folder = spec.root or spec.table.parent
            source.listing = Listing.model_validate(keys | {"sheet": sheet, "file": spec.file})
        elif spec.generator:
            source.folder = self._provide(spec, seed)
            if table := spec.generator.table:
                keys |= {"sheet": Sheet(source.folder / table[0]), "file": table[1]}
                source.listing = Listing.model_validate(keys)
        elif spec.archive:
            source.archive_root = self._provide(spec, seed)
            source.folder = source.archive_root / (spec.folder or "")
        elif files and source.folder.is_file():
            source.folder, source.file = source.folder.parent, source.folder.name
        return source


def _share_groups(sources: Sequence[ImageSource]) -> None:
    """A table's patients are the same in every set that it gives, so naming their column once is enough."""
    listings = [(source.place, source.listing) for source in sources if source.listing]
    columns = {listing.sheet.path: listing.group for _, listing in listings if listing.group}
    for place, listing in listings:
        column = columns.get(listing.sheet.path)
        if listing.group and column and plain_text(listing.group) != plain_text(column):
            raise StudyError(f"{place}: group is '{listing.group}' here but '{column}' elsewhere. Use one per table.")
        listing.group = column
