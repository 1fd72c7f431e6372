"""What each rule asks of the scheduler."""

import math
from collections.abc import Callable
from typing import Any

from robust_tcav.pipeline.costs import Cost, Size, cost_of
from robust_tcav.pipeline.jobs import Job
from robust_tcav.pipeline.plan import Plan

PHOTOS_PER_THREAD = 250
SMALL_SECONDS = 300
START_SECONDS = 90  # imports are slow on a busy shared file system


class JobResources:
    def __init__(self, plan: Plan, cores: int | None, gpus: int | None, on_cluster: Callable[[], bool]) -> None:
        """`gpus` is the limit given with --resources gpu=N. Without one, a cluster is asked for none.

        Snakemake chooses its executor only after it has read the rules, so `on_cluster` is asked later.
        """
        self._plan, self.cores, self._gpus, self._on_cluster = plan, cores or 1, gpus, on_cluster
        self._known: dict[tuple[str, bool], Size] = {}

    def threads(self, rule: str) -> Callable[[Any], int]:
        """For a rule that may run the network. A cluster starts a job sooner the fewer cores it asks for."""

        def threads(wildcards: Any) -> int:
            if not Job(rule, wildcards.job).is_parallel:
                return 1
            wanted = math.ceil(max(size.job_photos for size in self._sizes()) / PHOTOS_PER_THREAD)
            return min(wanted, self.cores) if self._on_cluster() else self.cores

        return threads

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
        return {**self.of(rule), "turn": lambda wildcards: 1 if self._on_cluster() else None}

    def with_gpu(self, rule: str) -> dict[str, Callable[..., int | None]]:
        def gpu(wildcards: Any) -> int | None:
            if self._on_cluster():  # a rule's jobs all go to one partition, which may refuse those without a GPU
                return 1 if self._gpus else None
            return 1 if self._gpus != 0 and Job(rule, wildcards.job).is_parallel else None

        return {**self.of(rule), "gpu": gpu}

    def _cost(self, rule: str) -> Cost:
        """For the study's most demanding model."""
        costs = [cost_of(rule, size) for size in self._sizes()]
        return Cost(max(cost.memory for cost in costs), max(cost.seconds for cost in costs))

    def _sizes(self) -> list[Size]:
        """A model's size becomes known during the run, when it is first loaded."""
        sizes = []
        for name, model in self._plan.models.items():
            if (key := (name, model.request.has_card)) not in self._known:
                self._known[key] = Size.of(model)
            sizes.append(self._known[key])
        return sizes
