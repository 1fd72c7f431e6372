"""Which images and layer a scan takes."""

from collections.abc import Mapping, Sequence

from pydantic import BaseModel

from robust_tcav.backends.outputs import Target, target_of
from robust_tcav.discovery.scan.settings import ScanSettings
from robust_tcav.images.folders import ImageSet
from robust_tcav.reliance.analysis import RelianceAnalysis
from robust_tcav.reliance.class_gap import ClassGap
from robust_tcav.reliance.places import middle_layer
from robust_tcav.steps.analysis import Analysis


class ScannedClass(BaseModel):
    name: str
    label: int
    gap: ClassGap
    min_reliance: float | None


class ScanTask(BaseModel):
    """Of one model."""

    layer: str
    shape: list[int]
    target: Target
    seed: int
    images: dict[str, ImageSet]  # of every class, scanned or not
    negatives: list[ImageSet]
    classes: list[ScannedClass]
    added: list[str]  # the user's words, which are always tested
    vocabulary: list[str]
    best: int


def scan_task(
    analysis: Analysis, settings: ScanSettings, minimums: Mapping[str, float | None], layers: Sequence[str]
) -> ScanTask:
    """`minimums` has the classes to take, each with any `min_reliance` that it was given."""
    model = analysis.model
    selection = analysis.selection
    reliance = RelianceAnalysis(analysis)
    negatives = list(selection.shown.get("scan", {}).values())
    classes = []
    for name, minimum in minimums.items():
        others = reliance.images.other_classes(name) or reliance.images.not_of(name, negatives)
        gap = reliance.gap(name, others)
        classes.append(ScannedClass(name=name, label=model.labels[name], gap=gap, min_reliance=minimum))
    layer = layers[0] if layers else middle_layer(model)
    added, vocabulary = settings.words_to_find()
    return ScanTask(
        layer=layer,
        shape=list(model.info.shape_of(layer)),
        target=target_of(analysis.gradient),
        seed=analysis.seed,
        images=selection.classes,
        negatives=negatives,
        classes=classes,
        added=added,
        vocabulary=vocabulary,
        best=settings.best,
    )
