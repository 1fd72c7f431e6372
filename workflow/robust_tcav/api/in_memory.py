"""Scoring a model without a study: nothing is written, and nothing is cached."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from robust_tcav.api.album import Album
from robust_tcav.api.memory_run import MemoryRun
from robust_tcav.api.memory_store import MemoryStore
from robust_tcav.api.photos import Photos
from robust_tcav.api.results import Results
from robust_tcav.api.setting_up import ModelArgument, check_and_group, resolved, without_absent
from robust_tcav.api.turns import in_turn
from robust_tcav.core.messages import StudyError, suggest
from robust_tcav.core.settings import Seed, checked
from robust_tcav.scores.outputs import GradientKind
from robust_tcav.stages.analysis import Analysis
from robust_tcav.study.cavs import CavSettings
from robust_tcav.study.reliance import Expectations, Minimums, Reliance, standards_of

Concepts = str | Sequence[str]


@in_turn
def score(
    model: Any,
    classes: Mapping[Any, Photos],
    concepts: Mapping[str, Photos | Mapping[str, Any]],
    negatives: Photos | Sequence[Photos],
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
    seed: int = 0,
    show_scans: bool = False,
    **model_keys: Any,
) -> Results:
    """Score a Keras or PyTorch model on photos: arrays or tensors from 0 to 255, files or folders.

    `model` is a `Model`, or what makes one with `model_keys`, such as `pixels=(0, 1)`. The keys of `classes` are
    labels: indices or names. A concept may also be `{"stamp": picture}`, `{"with": photos, "without": photos}` or
    `{"component": file}`. `negatives` is a pool, cut into `sets` of `sizes`, or a list of ready-made sets. `expects`
    and `rejects` name concepts, for all classes or by class. The rest is as in a study.
    """
    argument = ModelArgument(score, model, model_keys)
    cavs = checked(CavSettings, {"methods": methods, "seeds": seeds, "test_fraction": test_fraction})
    gradient, seed = checked(GradientKind, gradient, "gradient"), checked(Seed, seed, "seed")
    erasing = checked(Reliance, reliance, "reliance")
    defaults = checked(Minimums, {"min_reliance": min_reliance, "min_accuracy": min_accuracy})
    if not (classes and concepts and isinstance(classes, Mapping) and isinstance(concepts, Mapping)):
        raise StudyError('Give classes and concepts by name, as in {"zebra": photos}.')
    stated = _expectations([*map(str, classes)], [*map(str, concepts)], {"expects": expects, "rejects": rejects})
    album = Album(seed, argument.array_shape)
    selection = album.sources(classes, concepts, negatives, {"sets": sets, "sizes": sizes}).select(Path())
    model = argument.loaded(album)
    chosen = resolved(model, layers, classes)
    without_absent(selection, chosen, model, album)
    check_and_group(selection, model, album)
    try:
        standards = standards_of(stated, [defaults], erasing)
    except ValueError as error:
        raise StudyError(str(error)) from None
    concepts_of = {name: list(selection.concepts) for name in chosen.labels}
    audited = [name for name in selection.concepts if any(name in each.expectations for each in stated.values())]
    analysis = Analysis(chosen, selection, concepts_of, audited, gradient, cavs, seed)
    return MemoryRun(MemoryStore(model, album, analysis), erasing).results(standards, show_scans)


def _expectations(classes: list[str], concepts: list[str], given: dict[str, Any]) -> dict[str, Expectations]:
    keys: dict[str, dict[str, Any]] = {name: {} for name in classes}
    for kind, stated in given.items():
        for name, named in stated.items() if isinstance(stated, Mapping) else ((name, stated) for name in classes):
            if str(name) not in keys:
                raise StudyError(f"{kind}: unknown class '{name}'. {suggest(str(name), classes)}")
            keys[str(name)][kind] = named or None
    expectations = {name: checked(Expectations, own, f"classes.{name}") for name, own in keys.items()}
    for concept, kind in (pair for each in expectations.values() for pair in each.expectations.items()):
        if concept not in concepts:
            raise StudyError(f"{kind}: unknown concept '{concept}'. {suggest(concept, concepts)}")
    return expectations
