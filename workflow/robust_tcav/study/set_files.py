"""Where the files of a study's sets lie: in a folder, behind a table, or where a job will draw or unpack them."""

from collections.abc import Callable
from pathlib import Path, PurePath
from typing import Any

from robust_tcav.core.messages import StudyError, without_secrets
from robust_tcav.images.components import Component, read_component
from robust_tcav.images.filters import Filter, filter_named
from robust_tcav.images.folders import ImageSource
from robust_tcav.images.further_inputs import columns_of
from robust_tcav.images.settings import Images, Matching
from robust_tcav.images.shards import shards_of
from robust_tcav.images.stamps import Stamp, stamp_digest
from robust_tcav.images.tables.listings import Listing
from robust_tcav.images.tables.reader import Sheet
from robust_tcav.images.tables.samples import IMAGE
from robust_tcav.images.word_regions import WordRegions, read_word_regions
from robust_tcav.study.concepts import Concept
from robust_tcav.study.schema import Study
from robust_tcav.study.sources import SourceBuilder

Provide = Callable[[Images, int], Path]  # the folder where a job will draw or unpack these images, with this seed


def builder_for(study: Study, model: str, provide: Provide) -> SourceBuilder:
    question = study.question(model)
    return SourceBuilder(
        question,
        SetFiles(study, model, provide),
        study.seed,
        study.steps_on(question),
        of_model={key for key in ("classes", "concepts", "negatives") if getattr(study.models[model], key)},
        shows_names=study.report.photos,
    )


class SetFiles:
    """A study's `SetReader`."""

    def __init__(self, study: Study, model: str, provide: Provide) -> None:
        self._seed = study.seed
        self._provide = provide
        self._columns = columns_of(study.models[model].inputs)

    def addition(self, spec: Concept, place: str, seed: int) -> Stamp | Filter:
        if spec.edit:
            return filter_named(spec.edit, place, seed)
        assert spec.stamp
        digest = stamp_digest(spec.stamp, place)
        return Stamp(file=spec.stamp, digest=digest, size=spec.size, place=spec.place, seed=seed)

    def masks(self, folder: Path, place: str) -> ImageSource:
        return ImageSource(place=place, folder=folder)

    def component(self, file: Path, place: str) -> Component:
        return read_component(file, place)

    def word_regions(self, file: Path, place: str) -> WordRegions:
        return read_word_regions(file, place)

    def source(self, spec: Images, place: str, files: bool = False, matching: Matching | None = None) -> ImageSource:
        seed = self._seed if spec.seed is None else spec.seed
        source = ImageSource(place=place, folder=spec.path or Path(), count=spec.count, sample=spec.sample, seed=seed)
        source.is_provided = not (spec.path or spec.table)
        keys = spec.model_dump(include={"where", "group", "skip_missing"}) | {"inputs": self._columns}
        keys |= {"match": matching.match, "bands": matching.bands} if matching and matching.match else {}
        if not spec.has_rows and (needed := [column for column, default in self._columns if default is None]):
            raise StudyError(
                f"{place}: the model takes '{needed[0]}' from a table, and these images come from none. Take them from "
                f"one, or write its input as {{column: {needed[0]}, default: NUMBER}}."
            )
        if spec.table and shards_of(spec.table):
            if spec.root:
                raise StudyError(f"{place}: {spec.table.name} holds its images itself. Remove root.")
            source.is_provided = True
            source.folder = source.archive_root = self._provide(spec, seed)
            source.listing = _listing_of_samples(source.folder, spec, keys)
        elif spec.table and spec.table.is_dir():
            source.folder = spec.table
            source.listing = _listing_of_samples(source.folder, spec, keys)
        elif spec.table:
            if not spec.file and spec.table.is_file():
                raise StudyError(f'{place}: {spec.table.name} holds no images, so it needs file, as in "{{id}}.jpg".')
            sheet = Sheet(spec.table, spec.separator, spec.header_row, spec.encoding, spec.sheet)
            source.folder = spec.root or spec.table.parent
            source.listing = Listing.model_validate(keys | {"sheet": sheet, "file": spec.file or IMAGE})
        elif spec.generator:
            source.folder = self._provide(spec, seed)
            if table := spec.generator.table:
                keys |= {"sheet": Sheet(source.folder / table[0]), "file": table[1]}
                source.listing = Listing.model_validate(keys)
        elif spec.archive:
            source.archive_root = self._provide(spec, seed)
            source.folder = source.archive_root / (spec.folder or "")
            source.listing = _listing_of_samples(source.folder, spec, keys) if spec.has_rows else None
        elif files and source.folder.is_file():
            source.folder, source.file = source.folder.parent, source.folder.name
        return source


def _listing_of_samples(folder: Path, spec: Images, keys: dict[str, Any]) -> Listing:
    title = spec.table.name if spec.table else PurePath(without_secrets(spec.archive or "")).name
    return Listing.model_validate(keys | {"sheet": Sheet(folder, title=title), "file": spec.file or IMAGE})
