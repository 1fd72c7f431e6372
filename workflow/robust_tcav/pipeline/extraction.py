"""One model's jobs up to its extraction, which can be planned without loading the model."""

import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from robust_tcav.backends.outputs import target_of
from robust_tcav.backends.published import completed
from robust_tcav.backends.request import ModelRequest
from robust_tcav.backends.spec import is_torch_file
from robust_tcav.core.checksums import verify_checksum
from robust_tcav.core.digests import digests_in
from robust_tcav.core.files import digest_of, read_json
from robust_tcav.core.messages import StudyError
from robust_tcav.demos import DEMOS
from robust_tcav.demos.base import demo_of
from robust_tcav.demos.training import Training
from robust_tcav.experiments.base import PhotoInspection
from robust_tcav.images.array_files import ARRAY_SUFFIXES
from robust_tcav.images.arrays import UNKNOWN_SCALING
from robust_tcav.images.noise import Noise
from robust_tcav.images.settings import Images
from robust_tcav.images.shards import shards_of
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.code import code_digest
from robust_tcav.pipeline.identity import ModelIdentity
from robust_tcav.pipeline.jobs import Job, plan_job
from robust_tcav.pipeline.words import WordPlan
from robust_tcav.store.required_rows import ExtractionSettings, Manifest
from robust_tcav.store.space import PlannedExtraction
from robust_tcav.study.schema import Study
from robust_tcav.study.set_files import builder_for

MOST_SHARDS = 200


class ModelPlan:
    def __init__(self, study: Study, name: str, renews: bool = False) -> None:
        """Unless it `renews` the model's identity, it plans for the model as the last run found it."""
        self._renews = renews
        self.study = study
        self.name = name
        self.spec = study.models[name]
        self.question = study.question(name)
        self.providers: list[Job] = []  # of archives and drawn pictures
        builder = builder_for(study, name, self._provide)
        self.sources = builder.sources()
        self.streamed = builder.streamed()
        self.words = WordPlan(study, name, self.sources, builder.steps.values(), self.providers)
        self.training = self._training(self.spec.train) if self.spec.train else None

    def _provide(self, images: Images, seed: int) -> Path:
        if generator := images.generator:
            demo = next(name for name in DEMOS if isinstance(generator, demo_of(name).generator))
            arguments = {"demo": demo, "arguments": generator.arguments(images.count, seed, self.study.seed)}
            job = plan_job("draw_pictures", demo, arguments, code_digest(f"demos.{demo}.demo"))
        elif images.table:
            shards = shards_of(images.table)
            digests = digests_in(shards[0].parent, [shard.name for shard in shards], paths.digest_cache())
            by_file = dict(zip(map(str, shards), digests, strict=True))
            job = Job("unpack_shards", digest_of(by_file)[:16], {"digests": by_file})
        else:
            # New code is no reason to download it again. A new address is: the checksum may have been copied.
            archive = {"address": images.archive, "sha256": images.sha256}
            job = Job("fetch_archive", digest_of(archive)[:16], archive)
        self.providers.append(job)
        return Path(job.output)

    def _training(self, train: Training) -> Job:
        recipe = train.recipe | {"seed": self.study.seed if train.seed is None else train.seed}
        return plan_job("train_network", self.name, {"name": self.name, "recipe": recipe})

    @cached_property
    def selection(self) -> Job:
        """Local folders are read here, before any job starts, so that a mistake in one costs no time."""
        cache = paths.digest_cache()
        for source in (*self.sources.folders(), *self.sources.masks()):
            if not source.is_provided:
                source.read(cache)
        self.require_scaling()
        arguments = {"sources": self.sources, "found_words": self.words.of_concepts, "digest_cache": cache}
        job = plan_job("select_photos", self.name, arguments, needs=self.providers)
        if not Path(job.output).exists():
            self.sources.check_counts(cache)
        return job

    def require_scaling(self) -> None:
        """As far as the folders have been read. Arrays need none, and a PyTorch file may hold only weights."""
        if self.spec.lacks_scaling and not is_torch_file(self.spec.source):
            names = (
                name for source in self.sources.folders() if source.photos for name in source.photos.files.values()
            )
            if any(not name.lower().endswith(ARRAY_SUFFIXES) for name in names):
                raise StudyError(f"models.{self.name}: {UNKNOWN_SCALING}")

    @cached_property
    def identity(self) -> ModelIdentity:
        spec = completed(self.spec, self.spec.labels)
        return ModelIdentity(self.name, spec, self.training, self.spec.store_bits, self._renews)

    @cached_property
    def request(self) -> ModelRequest:
        request = self.identity.request()
        request.layers = self.spec.layers
        request.class_names = self.spec.labels or (self.spec.train.class_names if self.spec.train else None)
        request.labels = {name: target.label_for(self.name, name) for name, target in self.question.classes.items()}
        return request

    @cached_property
    def settings(self) -> ExtractionSettings:
        experiments = self.study.steps_on(self.question)
        covered = self.question.covered_by
        noisy = [step for step in experiments.values() if step.noise_needed()]
        classes = list(dict.fromkeys(name for step in noisy for name in covered(step)))
        count = max((step.noise_needed() for step in noisy), default=0)
        return ExtractionSettings(
            target=target_of(self.spec.gradient),
            stores=paths.stores(),
            noise=Noise(count=count, seed=self.study.seed, classes=classes) if count else None,
            shown_classes={
                name: list(covered(photo_inspection))
                for name, photo_inspection in experiments.items()
                if isinstance(photo_inspection, PhotoInspection)
                and photo_inspection.needs_gradients
                and photo_inspection.photos
            },
            batch_size=self.spec.batch_size,
            bits=self.spec.store_bits,
            audited=self.question.audited,
        )

    @property
    def planned_extraction(self) -> PlannedExtraction:
        sources, cache = self.sources.model_copy(deep=True), paths.digest_cache()  # reading a copy renames no job
        return PlannedExtraction(request=self.request, sources=sources, settings=self.settings, digest_cache=cache)

    @cached_property
    def photo_count(self) -> int:
        """About how many pass the network, the experiments' too. It is the same once the archives are unpacked."""
        _, sources = self.selection, self.sources  # planning the selection reads the local folders
        further = sum(source.promised for source in sources.of_experiments())
        further += sum(negatives.spare for negatives in sources.negatives)
        return sources.photos_promised() + further + (self.settings.noise.count if self.settings.noise else 0)

    @cached_property
    def shards(self) -> list[Job]:
        """None for a small study, whose one job then does it all."""
        count = min(MOST_SHARDS, math.ceil(self.photo_count / self.spec.shard_size))
        return [self._extraction_job("extract_shard", shard=shard, shards=count) for shard in range(count) if count > 1]

    @cached_property
    def extraction(self) -> Job:
        job = self._extraction_job("extract", self.shards)
        if not Path(job.output).exists() and self.request.has_info:
            self.request.resolve()  # a model that was loaded before can refuse a layer or a label at once
        return job

    def _extraction_job(self, stage: str, shards_before: Sequence[Job] = (), /, **share: int) -> Job:
        arguments = {"selection_file": self.selection, "request": self.request, "settings": self.settings}
        needs = [*self.providers, *filter(None, [self.training]), *shards_before]
        is_parallel = self.gains_from_cores and not shards_before
        return plan_job(stage, self.name, arguments | share, needs=needs, is_parallel=is_parallel)

    @property
    def gains_from_cores(self) -> bool:
        """A demo's network is so small that its jobs go mostly into starting TensorFlow, which takes one core."""
        return not self.training

    @property
    def is_extracted(self) -> bool:
        return verify_checksum(Path(self.extraction.output))

    def manifest(self) -> Manifest:
        return Manifest.model_validate(read_json(Path(self.extraction.output)))

    def source_title(self) -> str:
        """The source as a report names it, without this machine's folders."""
        title = self.spec.train.title if self.spec.train else self.spec.source or ""
        title += f", weights {self.spec.weights}" if self.spec.weights else ""
        for file in self.spec.local_files().values():
            title = title.replace(str(file), file.name)
        return title

    def unconfirmed_revision(self) -> str | None:
        """The model's, if the hub could not be asked for a newer one."""
        found = self.identity.fingerprint
        return None if found.is_current else found.revision

    def state(self) -> list[Any]:
        """All that this model's tables depend on, besides the study's seed, CAV settings and code."""
        question = [self.name, self.spec.gradient, self.question.concepts_of, self.question.categories]
        return [self.extraction.name, self.source_title(), question]
