"""What each rule asks of the scheduler."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

from robust_tcav.pipeline.costs import Cost, Size
from robust_tcav.pipeline.extraction import ModelPlan
from robust_tcav.pipeline.graph import stage_of
from robust_tcav.pipeline.plan import Plan
from robust_tcav.pipeline.sizes import size_of
from robust_tcav.runner.snakemake_state import SnakemakeState

PHOTOS_PER_THREAD = 250
SMALL_SECONDS = 300
START_SECONDS = 90  # imports are slow on a busy shared file system


class JobResources:
    def __init__(self, plan: Plan, state: SnakemakeState, is_parallel: Callable[[str], bool]) -> None:
        """`is_parallel` takes a job's name."""
        self._plan = plan
        self._state = state
        self._is_parallel = is_parallel

    def threads(self, wildcards: Any) -> int:
        """For a rule that may run the network. A cluster starts a job sooner the fewer cores it asks for."""
        if not self._is_parallel(wildcards.job):
            return 1
        wanted = math.ceil(max(size.job_images for size in self._sizes()) / PHOTOS_PER_THREAD)
        return min(wanted, self._state.cores) if self._state.on_cluster else self._state.cores

    def scoring_threads(self, wildcards: Any) -> int:
        """With few classes, the cores would otherwise stand idle while they are scored."""
        classes = sum(len(model.question.classes) for model in self._plan.models.values())
        return 1 if self._state.on_cluster else max(1, self._state.cores // classes)

    def of(self, rule: str) -> dict[str, Callable[..., int]]:
        """A second attempt asks for twice as much, in case the first was killed for want of it."""

        def mem_mb(wildcards: Any, attempt: int) -> int:
            return attempt * 100 * math.ceil(self._cost(rule).memory / 1e8)

        def runtime(wildcards: Any, attempt: int) -> int:
            return attempt * math.ceil((START_SECONDS + self._cost(rule).seconds) / 60)

        return {"mem_mb": mem_mb, "runtime": runtime}

    def group(self, rule: str, name: str) -> Callable[[Any], str | None]:
        """Only for small jobs: a group waits for the sum of its jobs' times, and one failure undoes them all."""
        return lambda wildcards: name if self._cost(rule).seconds <= SMALL_SECONDS else None

    def in_group(self, rule: str) -> dict[str, Callable[..., int | None]]:
        """Slurm's plugin runs a group's jobs one by one. With one `turn` to share, they are also costed so."""
        return {**self.of(rule), "turn": lambda wildcards: 1 if self._state.on_cluster else None}

    def with_gpu(self, rule: str) -> dict[str, Callable[..., int | None]]:
        def gpu(wildcards: Any) -> int | None:
            devices = {model.spec.device for model in self._plan.models.values()}
            if self._state.gpus == 0 or devices == {"cpu"}:
                return None
            if self._state.on_cluster:  # a rule's jobs all go to one partition, which may refuse those without a GPU
                numbers = [int(device.partition(":")[2] or 0) for device in devices if device.startswith("cuda")]
                return 1 + max(numbers, default=0) if numbers or self._state.gpus else None
            return 1 if self._is_parallel(wildcards.job) else None

        return {**self.of(rule), "gpu": gpu}

    def _cost(self, rule: str) -> Cost:
        """For the study's most demanding model."""
        stage = stage_of(rule)
        assert stage and stage.cost
        costs = [stage.cost(size) for size in self._sizes()]
        return Cost(max(cost.memory for cost in costs), max(cost.seconds for cost in costs))

    def _sizes(self) -> list[Size]:
        """A model's size becomes known during the run, when it is first loaded."""
        return [_size_of(model, model.request.has_info) for model in self._plan.models.values()]


@cache
def _size_of(model: ModelPlan, is_known: bool) -> Size:
    return size_of(model)
