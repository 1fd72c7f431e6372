"""The jobs that find one model's words in its images. They do not depend on the model, so models share them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from robust_tcav.core.files import digest_of
from robust_tcav.images.folders import ImageSource
from robust_tcav.images.sources import Sources
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.jobs import Job, plan_job
from robust_tcav.steps.base import ModelStep
from robust_tcav.study.schema import Study
from robust_tcav.words.settings import DescriberChoice, chosen_describer


@dataclass
class Request:
    """All the words that are sought in the same images."""

    images: Mapping[str, ImageSource]
    seed: int
    asked: list[str] = field(default_factory=list)
    tried: list[str] = field(default_factory=list)


class WordPlan:
    def __init__(
        self, study: Study, model: str, sources: Sources, steps: Iterable[ModelStep], providers: list[Job]
    ) -> None:
        self._study = study
        self._model = model
        self._sources = sources
        self._steps = list(steps)
        self._providers = providers

    @cached_property
    def describer(self) -> DescriberChoice | None:
        is_needed = any(source.words for source in self._sources.words.values())
        is_needed |= any(any(step.words_to_find()) for step in self._steps)
        if not (is_needed or any(step.uses_describer for step in self._steps)):
            return None
        may_use_gpu = self._study.models[self._model].device != "cpu"
        return chosen_describer(self._study.describer, is_needed, may_use_gpu, paths.digest_cache())

    @property
    def of_concepts(self) -> dict[str, Job]:
        sources = self._sources.words.items()
        return {name: self.jobs[self._key(source.images, source.seed)] for name, source in sources if source.words}

    @property
    def of_steps(self) -> Job:
        return self.jobs[self._key(self._sources.classes, self._study.seed)]

    @cached_property
    def jobs(self) -> dict[str, Job]:
        requests: dict[str, Request] = {}

        def request_for(images: Mapping[str, ImageSource], seed: int) -> Request:
            return requests.setdefault(self._key(images, seed), Request(images, seed))

        for source in self._sources.words.values():
            if source.words:
                request_for(source.images, source.seed).asked.append(source.words)
        for asked, tried in (step.words_to_find() for step in self._steps):
            if asked or tried:
                request = request_for(self._sources.classes, self._study.seed)
                request.asked += asked
                request.tried += tried
        return {key: self._job(request) for key, request in requests.items()}

    def found_files(self) -> dict[str, Path] | None:
        """By concept. None until they have all been made."""
        files = {name: Path(job.output) for name, job in self.of_concepts.items()}
        return files if all(file.exists() for file in files.values()) else None

    def _key(self, images: Mapping[str, ImageSource], seed: int) -> str:
        for source in images.values():
            if not source.is_provided:
                source.read(paths.digest_cache())
        return digest_of([images, seed])

    def _job(self, request: Request) -> Job:
        arguments = vars(request) | {"describer": self.describer, "embeddings": paths.embeddings()}
        arguments["digest_cache"] = paths.digest_cache()
        return plan_job("find_words", "words", arguments, needs=self._providers, is_parallel=True)
