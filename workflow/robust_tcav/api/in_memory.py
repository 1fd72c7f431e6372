"""Scoring a model without a study: no file is kept, and nothing is cached."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from robust_tcav.api.by_class import Classes, by_class
from robust_tcav.api.images import ImagesArgument
from robust_tcav.api.memory_run import MemoryRun
from robust_tcav.api.memory_store import MemoryStore
from robust_tcav.api.results import Results
from robust_tcav.api.serialising import serialised
from robust_tcav.api.setting_up import ModelArgument, check_images, resolved
from robust_tcav.audit.settings import Expectations, Minimums, thresholds_of
from robust_tcav.backends.outputs import GradientKind
from robust_tcav.core.messages import StudyError, suggest
from robust_tcav.core.settings import Seed, checked
from robust_tcav.reliance.settings import Reliance
from robust_tcav.tcav.analysis import TcavAnalysis
from robust_tcav.tcav.settings import CavSettings

Concepts = str | Sequence[str]


@serialised
def score(
    model: Any,
    classes: Classes,
    concepts: Mapping[str, ImagesArgument | Mapping[str, Any]],
    negatives: ImagesArgument | Sequence[ImagesArgument] | None = None,
    *,
    layers: str | Sequence[str] | None = None,
    expects: Concepts | Mapping[Any, Concepts] | None = None,
    rejects: Concepts | Mapping[Any, Concepts] | None = None,
    reliance: bool | Mapping[str, int] = True,
    min_reliance: float | None = None,
    min_accuracy: float | None = None,
    gradient: GradientKind = "probability",
    sets: int | None = None,
    sizes: int | Sequence[int] | None = None,
    methods: Any = "mean",
    seeds: int = 5,
    test_fraction: float = 0.33,
    describer: str | os.PathLike[str] | Literal[False] | None = None,
    seed: int = 0,
    show_scans: bool = False,
    **model_keys: Any,
) -> Results:
    """Measure how far each class relies on each concept, and give the TCAV scores. It keeps no files.

    Args:
        model: A `Model`, or anything that makes one with `model_keys`.
        classes: The images of each class by its index or name, a folder with a subfolder for each, or a data set with
            labels. Images are arrays or tensors from 0 to 255, Pillow images, files, a folder or a data set.
        concepts: By name: images, or a study's keys, such as `{"stamp": image}`, `{"edit": "blur"}`,
            `{"with": images, "without": images}`, `{"box": shares}`, `{"masks": folder}`, `{"component": file}`,
            `{"words": "a rock wall"}` or `{"regions": file}`.
        negatives: A pool of images without the concepts, or a list of ready-made sets. By default, the classes' images.
        layers: The layers to test. By default, up to three that the model suggests.
        expects: The concepts that should raise a class, for all classes or by class.
        rejects: The concepts that a class must not use, in the same form. They make the release check.
        reliance: `False` turns it off, and `{"photos": N}` limits the images of a class.
        min_reliance: The smallest effect that matters, in log-odds. By default, it is 15% of the class's gap.
        min_accuracy: The share of each class that the model must get right in the release check.
        gradient: The output that TCAV differentiates.
        sets: How many negative sets are drawn from the pool.
        sizes: The images in each of them.
        methods: The ways to fit a CAV, as in a study's `cavs`.
        seeds: How many times each CAV is fitted.
        test_fraction: The share of the images that is held out to measure a CAV's accuracy.
        describer: The SigLIP or CLIP model that finds words: `hf://owner/name` or a folder.
        seed: It decides every random choice.
        show_scans: Also show the DICOM scans that may have text burned in.
        **model_keys: The keywords of `Model`, such as `pixels=(0, 1)`.

    Returns:
        The tables, the release check and the CAVs. Printing them gives the short answer.
    """
    argument = ModelArgument(score, model, model_keys)
    cavs = checked(CavSettings, {"methods": methods, "seeds": seeds, "test_fraction": test_fraction})
    gradient = checked(GradientKind, gradient, "gradient")
    seed = checked(Seed, seed, "seed")
    erasing = checked(Reliance, reliance, "reliance")
    defaults = checked(Minimums, {"min_reliance": min_reliance, "min_accuracy": min_accuracy})
    if not (concepts and isinstance(concepts, Mapping)):
        raise StudyError('Give concepts by name, as in {"striped": images}.')
    classes = by_class(classes, "classes", argument)
    stated = _expectations([*map(str, classes)], [*map(str, concepts)], {"expects": expects, "rejects": rejects})
    given_images = argument.given_images(seed, describer)
    selection = given_images.select(
        given_images.classes(classes, "classes"),
        given_images.concepts(concepts),
        given_images.negatives(negatives, sets, sizes),
    )
    model = argument.loaded(given_images)
    chosen = resolved(model, layers, classes)
    check_images(selection, chosen, model, given_images.selected)
    try:
        thresholds = thresholds_of(stated, [defaults], erasing)
    except ValueError as error:
        raise StudyError(str(error)) from None
    concepts_of = {name: list(selection.concepts) for name in chosen.labels}
    audited = [
        name
        for name in selection.concepts
        if any(name in expectations.expectations for expectations in stated.values())
    ]
    analysis = TcavAnalysis(chosen, selection, concepts_of, audited, gradient, seed, cavs)
    return MemoryRun(MemoryStore(model, given_images.selected, analysis), analysis, erasing).results(
        thresholds, show_scans
    )


def _expectations(classes: list[str], concepts: list[str], given: dict[str, Any]) -> dict[str, Expectations]:
    keys: dict[str, dict[str, Any]] = {name: {} for name in classes}
    for kind, stated in given.items():
        for name, named in stated.items() if isinstance(stated, Mapping) else ((name, stated) for name in classes):
            if str(name) not in keys:
                raise StudyError(f"{kind}: unknown class '{name}'. {suggest(str(name), classes)}")
            keys[str(name)][kind] = named or None
    expectations = {name: checked(Expectations, class_keys, f"classes.{name}") for name, class_keys in keys.items()}
    for concept, kind in (pair for expectation in expectations.values() for pair in expectation.expectations.items()):
        if concept not in concepts:
            raise StudyError(f"{kind}: unknown concept '{concept}'. {suggest(concept, concepts)}")
    return expectations
