"""The jobs of one model, from its photos to its scores."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any

from robust_tcav.experiments.inspection import PhotoInspection
from robust_tcav.files import read_json
from robust_tcav.images.design import Design
from robust_tcav.images.negatives import Pair, concept_pairs, ring_pairs
from robust_tcav.images.noise import Noise
from robust_tcav.images.selection import Selection
from robust_tcav.models.extraction import Extraction
from robust_tcav.models.needs import Order
from robust_tcav.models.outputs import target_of
from robust_tcav.models.request import ModelRequest
from robust_tcav.models.space import Demand
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.code import code_digest
from robust_tcav.pipeline.identity import request_for
from robust_tcav.pipeline.jobs import Job, discard, plan_job
from robust_tcav.pipeline.photos import PhotoPlan
from robust_tcav.study.narrowing import covered
from robust_tcav.study.schema import Study

MOST_SHARDS = 200


class ModelPlan:
    """The jobs up to extraction, which can be planned without loading the model."""

    def __init__(self, study: Study, name: str) -> None:
        self.study, self.name, self.spec = study, name, study.models[name]
        self.question = study.question(name)
        self.photos = PhotoPlan(study, name)
        self.training = self._plan_training()
        self.noise = self._noise()

    @cached_property
    def request(self) -> ModelRequest:
        request = request_for(self.name, self.spec, self.training)
        request.layers, request.class_names = (
            self.spec.layers,
            self.spec.labels or (self.spec.train.class_names if self.spec.train else None),
        )
        request.labels = {name: target.label_for(self.name, name) for name, target in self.question.classes.items()}
        return request

    @property
    def order(self) -> Order:
        shown_classes = {
            key: list(classes)
            for key, experiment in self.study.experiments.chosen().items()
            if isinstance(experiment, PhotoInspection) and experiment.needs_gradients and experiment.photos
            if (classes := covered(self.study, experiment, self.name))
        }
        target = target_of(self.spec.gradient)
        return Order(
            target=target,
            stores=paths.stores(),
            noise=self.noise,
            shown_classes=shown_classes,
            batch_size=self.spec.batch_size,
            audited=self.audited,
        )

    @property
    def audited(self) -> list[str]:
        """The concepts that are checked for going with a class. Others' photos stop at the last layer, to save time."""
        judged = {name for target in self.question.classes.values() for name in target.expectations}
        return [name for name, concept in self.question.concepts.items() if concept.has_rows or name in judged]

    @property
    def demand(self) -> Demand:
        sources = self.photos.sources.model_copy(deep=True)  # reading a folder that a job provides must rename no job
        return Demand(request=self.request, sources=sources, order=self.order, digest_cache=paths.digest_cache())

    @cached_property
    def extraction(self) -> Job:
        job = self._extraction_job("extract", self.shards)
        receipt = Path(job.output)
        if receipt.exists() and not Extraction.model_validate(read_json(receipt)).is_intact():
            for done in (job, *self.shards):
                discard(Path(done.output))  # it must not outlive the files that it stands for
        if not receipt.exists() and self.request.has_card:
            self.request.resolve()  # a model that was loaded before can refuse a layer or a label at once
        return job

    @cached_property
    def photo_count(self) -> int:
        """About how many pass the network, the experiments' too. It is the same once the archives are unpacked."""
        _, sources = self.photos.selection, self.photos.sources  # planning the selection reads the local folders
        further = [*chain(*sources.added.values()), *chain(*(sets.values() for sets in sources.shown.values()))]
        spare = sum(each.spare for each in sources.negatives)
        noise = self.noise.count if self.noise else 0
        return sources.photos_promised() + sum(source.promised for source in further) + spare + noise

    @cached_property
    def shards(self) -> list[Job]:
        """None for a small study, whose one job then does it all."""
        count = min(MOST_SHARDS, math.ceil(self.photo_count / self.spec.shard_size))
        return [self._extraction_job("extract_shard", shard=shard, shards=count) for shard in range(count) if count > 1]

    def _extraction_job(self, stage: str, shards_before: Sequence[Job] = (), /, **share: int) -> Job:
        arguments = {"selection_file": self.photos.selection.output, "request": self.request, "order": self.order}
        providers = [self.photos.selection, *self.photos.providers, *([self.training] if self.training else [])]
        inputs = [job.output for job in (*providers, *shards_before)]
        is_parallel = self.gains_from_cores and not shards_before
        return plan_job(stage, self.name, arguments | share, inputs, is_parallel=is_parallel)

    @property
    def gains_from_cores(self) -> bool:
        """A caption network is so small that its jobs go mostly into starting TensorFlow, which takes one core."""
        return not self.training

    @property
    def wrong_captions(self) -> float | None:
        return self.spec.train.wrong_captions if self.spec.train and self.spec.train.captions else None

    @property
    def categories(self) -> dict[str, str]:
        """By concept, for those that have one."""
        concepts = self.question.concepts | self.question.untested
        return {name: concept.category for name, concept in concepts.items() if concept.category}

    def source_title(self) -> str:
        """The source as a report names it, without this machine's folders."""
        own_study = "audit" if self.spec.train and self.spec.train.sees_lesions else "caption"
        title = self.spec.source or f"trained for the {own_study} study"
        title += f", weights {self.spec.weights}" if self.spec.weights else ""
        for file in self.spec.local_files().values():
            title = title.replace(str(file), file.name)
        return title

    def state(self) -> list[Any]:
        """All that this model's tables depend on, besides the study's seed and CAV settings."""
        question = [self.name, self.spec.gradient, self.question.concepts_of, self.categories]
        return [self.extraction.name, self.source_title(), question, _scikit_learn_version()]

    def _noise(self) -> Noise | None:
        threshold = self.study.experiments.threshold
        if threshold and threshold.noise_images and (classes := covered(self.study, threshold, self.name)):
            return Noise(count=threshold.noise_images, seed=self.study.seed, classes=list(classes))
        return None

    def _plan_training(self) -> Job | None:
        if not (train := self.spec.train):
            return None
        arguments = {"name": self.name, "wrong_captions": self.wrong_captions, "pictures": train.pictures}
        arguments |= {"ruler_with_class": train.ruler_with_class}
        seed = self.study.seed if train.seed is None else train.seed
        return plan_job("train_network", self.name, arguments | {"epochs": train.epochs, "seed": seed})


@dataclass
class ExtractedModel:
    """The jobs after extraction. They are named by the content of their photos, so each is stale on its own."""

    plan: ModelPlan

    @cached_property
    def extraction(self) -> Extraction:
        return Extraction.model_validate(read_json(Path(self.plan.extraction.output)))

    @cached_property
    def selection(self) -> Selection:
        return self.extraction.selection

    def test_count(self) -> int:
        asked = [concept for concepts in self.plan.question.concepts_of.values() for concept in concepts]
        sizes = sum(len(self.selection.negatives[self.selection.control_of[concept]]) for concept in asked)
        return sizes * len(self.extraction.layers)

    def score_job(self, name: str, permutations: int) -> Job:
        selection, concepts = self.selection, self.plan.question.concepts_of[name]
        comparisons = selection.comparisons(name, concepts)
        concept_files = {concept: self.concept_jobs[concept].output for concept in concepts}
        control_files = {control: job.output for control, job in self.control_jobs.items() if control in comparisons}
        photo_sets = [selection.concepts[concept] for concept in concepts]
        photo_sets += [photos for control in comparisons for photos in selection.negative_sets(control)]
        arguments = {
            "store": self.extraction.store,
            "layers": self.extraction.layers,
            "label": self.extraction.labels[name],
            "gradient": self.plan.spec.gradient,
            "head": self.extraction.card.head,
            "class_photos": list(selection.classes[name].files),
            "cav_photos": list(dict.fromkeys(photo for photos in photo_sets for photo in photos.files)),
            "concept_files": concept_files,
            "control_files": control_files,
            "comparisons": comparisons,
            "audited": {concept: selection.sides(concept) for concept in self.plan.audited if concept in concepts},
            "permutations": permutations,
            "seed": self.plan.study.seed,
        }
        inputs = [*concept_files.values(), *control_files.values()]
        return plan_job("score_class", f"{self.plan.name}-{name}", arguments, inputs)

    def similarity_job(self) -> Job | None:
        if len(self.selection.concepts) < 2:
            return None
        negatives = {control: self.selection.pooled(control) for control in self.selection.negatives}
        arguments = {
            "store": self.extraction.store,
            "layers": self.extraction.layers,
            "concepts": {name: list(photos.files) for name, photos in self.selection.concepts.items()},
            "negatives": negatives,
            "control_of": self.selection.control_of,
        }
        return plan_job("compare_concepts", self.plan.name, arguments, key=code_digest("stages.extract"))

    @cached_property
    def concept_jobs(self) -> dict[str, Job]:
        negatives, control_of = self.selection.negatives, self.selection.control_of
        return {
            name: self._fit_job(
                name,
                concept_pairs(concept, negatives[control_of[name]]),
                self.selection.design(control_of[name], [name]),
            )
            for name, concept in self.selection.concepts.items()
        }

    @cached_property
    def control_jobs(self) -> dict[str, Job]:
        negatives = self.selection.negatives
        return {
            name: self._fit_job(name, pairs, self.selection.design(name))
            for name in negatives
            if (pairs := ring_pairs(negatives[name]))
        }

    def _fit_job(self, name: str, pairs: list[Pair], design: Design) -> Job:
        arguments = {
            "store": self.extraction.store,
            "layers": self.extraction.layers,
            "pairs": pairs,
            "groups": design.groups,
        }
        upstream = [code_digest("stages.extract"), _scikit_learn_version()]
        return plan_job(
            "fit_cavs", f"{self.plan.name}-{name}", arguments | self.plan.study.cavs.model_dump(), key=upstream
        )


@cache
def _scikit_learn_version() -> str:
    return version("scikit-learn")
