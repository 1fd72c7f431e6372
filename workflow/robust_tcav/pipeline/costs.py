"""The memory and time that each rule may need, from the study's size.

The rates allow several times what slow cores need, since a scheduler kills a job that asked for too little.
"""

import math
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from robust_tcav.core.messages import StudyError
from robust_tcav.demos.base import demo_of
from robust_tcav.experiments.repair.experiment import Repair
from robust_tcav.inputs.folders import PhotoSource
from robust_tcav.pipeline.extraction import ModelPlan
from robust_tcav.store.required_rows import bytes_by_layer
from robust_tcav.study.reliance import RelianceSettings

UNCOUNTED_PHOTOS = 1000  # in an archive's folder that is taken whole
FLOPS = 3e9
FIT_SECONDS = {"mean": 0.02}  # on a hundred photos; 0.1 for the others


class Cost(NamedTuple):
    memory: float  # bytes
    seconds: float


class Size:
    """Of one model's part of a study."""

    def __init__(self, plan: ModelPlan) -> None:
        # Its weights, all its layers' values for one photo, and the chosen layers' widths. Until it is loaded, a guess.
        guess = (100_000, 200_000, [40_000] * 3) if plan.training else (60_000_000, 50_000_000, [400_000] * 3)
        self.weights, self.pass_values, self.widths = guess
        self.channels = 32 if plan.training else 2048  # the most of any chosen layer
        with suppress(StudyError):  # an unknown layer is for its job to report
            if plan.request.has_info:
                model = plan.request.resolve()
                self.weights, self.widths = model.info.weight_count, [n // 4 for n in bytes_by_layer(model).values()]
                self.pass_values = sum(abs(math.prod(layer.shape)) for layer in model.info.layers)
                self.channels = max(abs((model.info.shape_of(layer) or [1])[-1]) for layer in model.layers)
        sources, self.batch = plan.sources, plan.spec.batch_size or 4
        pools = [each.folders[0] for each in sources.negatives if each.sizes]
        uncounted = sum(not source.promised for source in sources.folders() if source not in pools)
        self.photos = plan.photo_count + uncounted * UNCOUNTED_PHOTOS
        self.job_photos = math.ceil(self.photos / (len(plan.shards) or 1))  # in one job of the extraction
        concept_photos = [count or UNCOUNTED_PHOTOS for count in sources.concept_sizes()]
        self.class_photos, self.classes = max(_counts(sources.classes.values())), len(sources.classes)
        self.concepts, self.questions = len(concept_photos), sum(map(len, plan.question.concepts_of.values()))
        self.erased_photos = min(self.class_photos, (plan.study.reliance or RelianceSettings()).photos)
        sets = [each.sizes * each.sets if each.sizes else _counts(each.folders) for each in sources.negatives]
        self.pairs = [size + max(size, *concept_photos) for size in max(sets, key=sum, default=[])] or [
            0
        ]  # each CAV's photos
        self.searched_photos = (
            min(plan.spec.shard_size, plan.searched.promised or plan.spec.shard_size) if plan.searched else 0
        )
        self.components = getattr(plan.study.chosen_experiments().get("discover"), "components", 0)
        repair = plan.study.repair or Repair()
        self.tuned_batch, self.tuned_steps = repair.batch_size, 2 * repair.max_steps + 100  # with the trials
        self.seeds, self.methods = plan.study.cavs.seeds, list(plan.study.cavs.methods)
        demos = {job.arguments["demo"] for job in plan.providers if job.stage == "draw_pictures"}
        self.drawing_seconds = max((demo_of(demo).generator.seconds for demo in demos), default=0)


def _counts(sources: Iterable[PhotoSource]) -> list[int]:
    return [source.promised or UNCOUNTED_PHOTOS for source in sources]


def cost_of(rule: str, size: Size) -> Cost:
    memory = 2e9 + 16 * size.weights + 4 * size.batch * size.pass_values
    network = Cost(memory, 300 + 5e-8 * size.pass_values * size.job_photos)
    fits = sum(FIT_SECONDS.get(method, 0.1) for method in size.methods) * size.seeds * len(size.widths)
    medians = size.seeds if "median" in size.methods else 0
    fitting = Cost(
        1e9 + 8 * max(size.pairs) ** 2 * (2 * size.seeds + 4) + 8 * medians * max(size.widths),
        sum(
            (photos**2 + 300 * medians * photos) * sum(size.widths) / FLOPS + fits * max(1, photos / 100) ** 1.3
            for photos in size.pairs
        ),
    )
    scoring = Cost(
        1e9 + 32 * size.photos * size.class_photos + 8 * medians * max(size.widths),
        2 * size.photos * size.class_photos * sum(size.widths) / FLOPS
        + 1e-3 * size.photos * size.concepts * len(size.widths) * len(size.methods),
    )
    refitting = Cost(fitting.memory + scoring.memory, 1800 + 2 * (fitting.seconds + scoring.seconds))
    side = min(size.channels, max(size.photos, 4096))  # a wider layer is flat, and uses the photos' Gram matrix
    detecting = Cost(1e9 + 40 * side**2, size.photos * sum(size.widths) * (side + 200) / FLOPS + side**3 / FLOPS)
    erasures = 2 * size.questions * (size.erased_photos + 50) * len(size.widths)  # with the adding
    edited = 6 * size.questions * size.erased_photos
    return {
        "describe_negatives": detecting,
        "fit_detectors": detecting._replace(seconds=200 * size.photos * sum(size.widths) / FLOPS),
        "erase_concepts": Cost(
            memory + 12 * size.batch * size.pass_values, 300 + 1e-8 * size.pass_values * (erasures + edited)
        ),
        "discover_components": Cost(
            memory + detecting.memory + 12 * size.batch * size.pass_values + 3000 * size.components * size.photos,
            300 + size.classes * len(size.widths) * size.components * (5 + 3e-7 * size.pass_values),
        ),
        "search_photos": Cost(
            memory + 1000 * size.searched_photos * size.concepts * len(size.widths),
            300 + 5e-8 * size.pass_values * size.searched_photos,
        ),
        "repair_model": Cost(
            memory + detecting.memory + 24 * size.weights * len(size.widths) + 12 * size.tuned_batch * size.pass_values,
            600 + 5e-8 * size.pass_values * (1000 * size.concepts + size.tuned_batch * size.tuned_steps),
        ),
        "assess_repair": Cost(
            2 * memory + detecting.memory,
            600 + 5e-8 * size.pass_values * size.photos + 2e-8 * size.pass_values * erasures,
        ),
        "extract": network,
        "extract_shard": network,
        "train_network": Cost(3e9, 1800),
        "fit_cavs": fitting,
        "compare_concepts": Cost(1e9, 50 * size.photos * sum(size.widths) / FLOPS),
        "score_class": scoring,
        "run_experiment": refitting,
        "run_inspection": Cost(network.memory + scoring.memory, network.seconds + refitting.seconds),
        "draw_figure": Cost(1.5e9, min(900, 90 + size.questions * len(size.widths))),
        "draw_pictures": Cost(1.5e9, size.drawing_seconds),
    }[rule]
