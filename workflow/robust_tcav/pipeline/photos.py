"""The jobs that provide one model's photos."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from robust_tcav.experiments.inspection import PhotoInspection
from robust_tcav.files import digest_of
from robust_tcav.images.cells import plain_text
from robust_tcav.images.folders import PhotoSource
from robust_tcav.images.listings import Listing
from robust_tcav.images.negatives import NegativeSource
from robust_tcav.images.selection import Sources
from robust_tcav.images.sheets import Sheet
from robust_tcav.lesions import clinic
from robust_tcav.messages import StudyError
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.jobs import Job, plan_job, write_task
from robust_tcav.study.images import Concept, Images, Negatives
from robust_tcav.study.narrowing import covered
from robust_tcav.study.schema import Study


class PhotoPlan:
    def __init__(self, study: Study, model: str) -> None:
        self._seed, self._model, self._names_files = study.seed, model, study.report.photos
        self._add_noise = study.experiments.add_noise
        if self._add_noise and not covered(study, self._add_noise, model):
            self._add_noise = None
        self.providers: list[Job] = []  # of archives and drawn pictures
        question, own = study.question(model), study.models[model]

        def place(key: str) -> str:
            return f"models.{model}.{key}" if getattr(own, key) else key

        negatives: list[Negatives] = []
        negative_sources = []
        for name, spec in question.negatives_of.items():
            if spec not in negatives:
                negatives.append(spec)
                where = f"{place('concepts')}.{name}.negatives" if question.concepts[name].negatives else ""
                negative_sources.append(self._negatives(spec, where or place("negatives")))
        self.sources = Sources(
            classes={name: self._source(spec, f"{place('classes')}.{name}") for name, spec in question.classes.items()},
            concepts={
                name: self._source(spec, f"{place('concepts')}.{name}", match=question.negatives_of[name].match or ())
                for name, spec in question.concepts.items()
            },
            negatives=negative_sources,
            negatives_of={name: negatives.index(spec) for name, spec in question.negatives_of.items()},
            added=self._added(study, model),
            shown={
                name: self._shown(experiment, f"experiments.{name}.photos")
                for name, experiment in study.experiments.chosen().items()
                if isinstance(experiment, PhotoInspection) and experiment.photos and covered(study, experiment, model)
            },
        )
        if rivals := _untested_rivals(study, model):
            self.sources.shown["relative"] = {
                name: self._source(spec, f"{place('concepts')}.{name}") for name, spec in rivals.items()
            }
        _share_groups(self.sources.folders())

    @cached_property
    def selection(self) -> Job:
        """Local folders are read here, before any job starts, so that a mistake in one costs no time."""
        for source in self.sources.folders():
            if not source.is_provided:
                source.read(paths.digest_cache())
        arguments = {"sources": self.sources, "digest_cache": paths.digest_cache()}
        job = plan_job("select_photos", self._model, arguments, [job.output for job in self.providers])
        if not Path(job.output).exists():
            _check_counts(self.sources)
        return job

    def _negatives(self, spec: Negatives, place: str) -> NegativeSource:
        if spec.pool:
            pool = self._source(spec.pool, f"{place}.pool", match=spec.match or ())
            spare = self._add_noise.spare_needed(spec.sets, spec.sizes) if self._add_noise else 0
            return NegativeSource(
                place=place, folders=[pool], sizes=spec.sizes, sets=spec.sets, seed=self._seed, spare=spare
            )
        folders = [self._source(folder, f"{place}.folders") for folder in spec.folders or ()]
        return NegativeSource(place=place, folders=folders)

    def _added(self, study: Study, model: str) -> dict[str, list[PhotoSource]]:
        if not (retrain := study.experiments.retrain):
            return {}
        added = {}
        for concept in dict.fromkeys(name for asked in covered(study, retrain, model).values() for name in asked):
            named = [(spec, "add") for spec in retrain.add]
            named += [(spec, f"add_to.{concept}") for spec in retrain.add_to.get(concept, [])]
            if named:
                added[concept] = [self._source(spec, f"experiments.retrain.{key}", files=True) for spec, key in named]
        return added

    def _shown(self, experiment: PhotoInspection, place: str) -> dict[str, PhotoSource]:
        sets: dict[str, PhotoSource] = {}
        for number, spec in enumerate(experiment.photos, 1):
            title = spec.title() if self._names_files else "photos"  # it may be a file's name
            name = f"{title} ({number})" if title in sets else title
            sets[name] = self._source(spec, place, files=True, most=experiment.most_photos)
        return sets

    def _source(
        self, spec: Images, place: str, files: bool = False, most: int | None = None, match: Sequence[str] = ()
    ) -> PhotoSource:
        """With `files`, a path may be that of a single photo."""
        seed = self._seed if spec.seed is None else spec.seed
        source = PhotoSource(place=place, folder=spec.path or Path(), count=spec.count, sample=spec.sample, seed=seed)
        source.most, source.is_provided = most, not (spec.path or spec.table)
        keys = {"where": spec.where, "group": spec.group, "match": match, "skip_missing": spec.skip_missing}
        if spec.table:
            sheet = Sheet(spec.table, spec.separator, spec.header_row, spec.encoding, spec.sheet)
            source.folder = spec.root or spec.table.parent
            source.listing = Listing.model_validate(keys | {"sheet": sheet, "file": spec.file})
        elif spec.clinic:
            own_seed = self._seed if spec.clinic.seed is None else spec.clinic.seed
            self.providers.append(
                job := plan_job("draw_clinic", "clinic", spec.clinic.model_dump() | {"seed": own_seed})
            )
            source.folder, sheet = Path(job.output), Sheet(Path(job.output, clinic.TABLE))
            source.listing = Listing.model_validate(keys | {"sheet": sheet, "file": clinic.FILE})
        elif spec.draw:
            title, arguments = f"{spec.draw.picture}-{spec.draw.caption}", {"count": spec.count, "seed": seed}
            self.providers.append(job := plan_job("draw_pictures", title, spec.draw.model_dump() | arguments))
            source.folder = Path(job.output)
        elif spec.sha256:
            # New code is no reason to download it again. A new address is: the checksum may have been copied.
            task = {"arguments": {"address": spec.archive, "sha256": spec.sha256}, "inputs": []}
            self.providers.append(job := write_task(Job("fetch_archive", digest_of(task)[:16]), task))
            source.archive_root = Path(job.output)
            source.folder = source.archive_root / (spec.folder or "")
        elif files and source.folder.is_file():
            source.folder, source.file = source.folder.parent, source.folder.name
        return source


def _share_groups(sources: Sequence[PhotoSource]) -> None:
    """A table's patients are the same in every set that it gives, so naming their column once is enough."""
    listings = [(source.place, source.listing) for source in sources if source.listing]
    columns = {listing.sheet.path: listing.group for _, listing in listings if listing.group}
    for place, listing in listings:
        column = columns.get(listing.sheet.path)
        if listing.group and column and plain_text(listing.group) != plain_text(column):
            raise StudyError(f"{place}: group is '{listing.group}' here and '{column}' elsewhere. Give its table one.")
        listing.group = column


def _untested_rivals(study: Study, model: str) -> dict[str, Concept]:
    """Concepts that no class asks about, but that a relative CAV is fitted against."""
    relative, question = study.experiments.relative, study.question(model)
    asked = covered(study, relative, model).values() if relative else ()
    categories = {question.concepts[name].category for names in asked for name in names}
    return {name: spec for name, spec in question.untested.items() if categories & {None, spec.category}}


def _check_counts(sources: Sources) -> None:
    if all(folder.photos for folder in sources.folders()):
        sources.select(paths.digest_cache())
        return
    for negatives in sources.negatives:
        if all(folder.photos for folder in negatives.folders):
            negatives.choose((), paths.digest_cache())
