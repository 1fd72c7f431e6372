"""The size of one model's part of a study, as far as it is known before the run."""

import math
from collections.abc import Iterable
from contextlib import suppress

from robust_tcav.core.messages import StudyError
from robust_tcav.demos.base import demo_of
from robust_tcav.discovery.settings import DiscoverSettings
from robust_tcav.images.folders import ImageSource
from robust_tcav.images.negatives import FEWEST_SETS, SET_SIZE, SETS
from robust_tcav.pipeline.costs import NetworkSize, Size
from robust_tcav.pipeline.extraction import ModelPlan
from robust_tcav.reliance.settings import RelianceSettings
from robust_tcav.repairing.settings import RepairSettings
from robust_tcav.store.required_rows import bytes_by_layer

UNCOUNTED_IMAGES = 1000  # in an archive's folder that is taken whole
# Guesses, until a model is loaded.
DEMO_NETWORK = NetworkSize(weights=100_000, pass_values=200_000, widths=[40_000] * 3, channels=32)
LARGE_NETWORK = NetworkSize(weights=60_000_000, pass_values=50_000_000, widths=[400_000] * 3, channels=2048)


def size_of(plan: ModelPlan) -> Size:
    study = plan.study
    sources = plan.sources
    shard_size = plan.spec.shard_size
    pools = [negatives.folders[0] for negatives in sources.negatives if negatives.sizes]
    uncounted = sum(not source.promised for source in sources.folders() if source not in pools)
    images = plan.photo_count + uncounted * UNCOUNTED_IMAGES
    class_images = max(_counts(sources.classes.values()))
    concept_images = [count or UNCOUNTED_IMAGES for count in sources.concept_sizes()]
    negative_sets = [
        negatives.sizes * negatives.sets if negatives.sizes else _counts(negatives.folders) or [SET_SIZE] * SETS
        for negatives in sources.negatives
    ]
    negative_sets += ([regions.promised] for regions in sources.regions.values())
    negative_sets += ([words.promised] * FEWEST_SETS for words in sources.words.values())
    cav_images = [count + max(count, *concept_images) for count in max(negative_sets, key=sum, default=[])]
    streamed = [min(shard_size, source.promised or shard_size) for source in plan.streamed.values()]
    components = [step.components for step in study.chosen_steps().values() if isinstance(step, DiscoverSettings)]
    repair = study.repair or RepairSettings()
    demos = {job.arguments["demo"] for job in plan.providers if job.stage == "draw_pictures"}
    return Size(
        network=_network_size(plan),
        batch=plan.spec.batch_size or 4,
        images=images,
        job_images=math.ceil(images / (len(plan.shards) or 1)),
        class_images=class_images,
        erased_images=min(class_images, (study.reliance or RelianceSettings()).photos),
        searched_images=max(streamed, default=0),
        cav_images=cav_images or [0],
        classes=len(sources.classes),
        concepts=len(concept_images),
        questions=sum(map(len, plan.question.concepts_of.values())),
        components=max(components, default=0),
        has_describer=bool(plan.words.describer),
        tuned_batch=repair.batch_size,
        tuned_steps=2 * repair.max_steps,
        seeds=study.cavs.seeds,
        methods=list(study.cavs.methods),
        drawing_seconds=max((demo_of(demo).generator.seconds for demo in demos), default=0),
    )


def _network_size(plan: ModelPlan) -> NetworkSize:
    with suppress(StudyError):  # an unknown layer is for its job to report
        if plan.request.has_info:
            model = plan.request.resolve()
            return NetworkSize(
                weights=model.info.weight_count,
                pass_values=sum(abs(math.prod(layer.shape)) for layer in model.info.layers),
                widths=[count // 4 for count in bytes_by_layer(model).values()],
                channels=max(abs((model.info.shape_of(layer) or [1])[-1]) for layer in model.layers),
            )
    return DEMO_NETWORK if plan.training else LARGE_NETWORK


def _counts(sources: Iterable[ImageSource]) -> list[int]:
    return [source.promised or UNCOUNTED_IMAGES for source in sources]
