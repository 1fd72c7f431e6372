"""The jobs that search a large set of images. Each takes a stretch of it, so that a stopped search resumes."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import Any

from robust_tcav.core.files import digest_of
from robust_tcav.core.messages import counted, listed
from robust_tcav.discovery.search.rows import NO_SUBFOLDER, subfolder_of
from robust_tcav.discovery.search.settings import SearchSettings
from robust_tcav.images.file_lists import list_files
from robust_tcav.images.folders import UNREAD, ImageSet
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.experiments import ExperimentPlan
from robust_tcav.pipeline.extraction import ModelPlan
from robust_tcav.pipeline.jobs import Job
from robust_tcav.pipeline.reliance import detector_jobs, network_job
from robust_tcav.pipeline.scoring import ScoringPlan
from robust_tcav.reliance.analysis import RelianceAnalysis
from robust_tcav.study.schema import Study


class SearchPlan(ExperimentPlan):
    own_stage, gathering = "search_photos", "gather_search"
    planned_by = ("reliance.analysis",)

    def __init__(
        self, study: Study, name: str, search: SearchSettings, state: str, models: Collection[ModelPlan]
    ) -> None:
        self._search = search
        self._shows_photos = study.report.photos
        self._source = next(model.streamed[name] for model in models if name in model.streamed)
        self._class_names = sorted(
            {name for model in models for name in (*model.question.classes, *(model.request.class_names or ()))}
        )
        # Images that a job provides are named by their folder.
        photos = self._source if self._source.is_provided else digest_of([self._photos, self._notes()])
        super().__init__(study, name, search, [state, photos, self._shows_photos], models)

    def gathering_job(self, models: Iterable[ScoringPlan] = (), permutations: int = 0) -> Job:
        jobs = {
            scoring.model.name: [*self._parts(scoring)] for scoring in models if self.name in scoring.model.streamed
        }
        arguments: dict[str, Any] = {"parts": jobs, "notes": self._notes()}
        arguments |= {"shows_photos": self._shows_photos, "shows_scans": self.shows_scans}
        return Job(self.gathering, self.results_name, arguments, locations={"folder": self._source.folder})

    def _parts(self, scoring: ScoringPlan) -> Iterator[Job]:
        analysis = RelianceAnalysis(scoring.analysis)
        photos = self._photos
        size = scoring.model.spec.shard_size
        every = detector_jobs(scoring, analysis)
        detectors = {name: every[name] for name in scoring.model.question.concepts_in(self._search)}
        layers = scoring.layers_of(self._search) or scoring.manifest.layers
        concepts = [(job, analysis.sought(name, layers)) for name, job in detectors.items()]
        for start in range(0, len(photos), size):
            arguments = {"store": scoring.manifest.store, "concepts": concepts, "photos": photos[start : start + size]}
            known = self._source.cells
            cells = {photo: known[photo] for _, photo, _ in photos[start : start + size] if photo in known}
            locations = {"folder": self._source.folder, "cells": cells}
            yield network_job(scoring, self.stage, "search", arguments, locations=locations)

    def _notes(self) -> list[str]:
        return left_out_notes(self._source.read(paths.digest_cache()), self._shows_photos)

    @cached_property
    def _photos(self) -> list[tuple[str, str, str]]:
        """Each one's name, digest and subset, in order of name. Copies count, since training counts them too."""
        source = self._source
        cache = paths.digest_cache()
        digests = sorted(source.digests_by_name(cache).items())
        if source.listing and self._search.by:
            labels = source.listing.labels(source.folder, list_files)
            return [(name, digest, labels[name]) for name, digest in digests]
        titles = {folder: folder for folder in (subfolder_of(name) for name, _ in digests)}
        if not self._shows_photos:  # a folder may be named after a patient
            withheld = [folder for folder in titles if folder not in (NO_SUBFOLDER, *self._class_names)]
            titles |= {folder: f"folder {number}" for number, folder in enumerate(withheld, 1)}
        return [(name, digest, titles[subfolder_of(name)]) for name, digest in digests]


def left_out_notes(photos: ImageSet, with_names: bool) -> list[str]:
    reasons = {UNREAD: photos.unread, "The table lists them, and the folder lacks them.": photos.missing}
    return [
        f"The search leaves out {counted(len(names), 'file')}{f': {listed(names)}' * with_names}. {reason}"
        for reason, names in reasons.items()
        if names
    ]
