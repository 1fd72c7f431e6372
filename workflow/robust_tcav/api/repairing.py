"""Repairing a model without a study."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from robust_tcav.api.by_class import Classes, by_class
from robust_tcav.api.images import ImagesArgument
from robust_tcav.api.memory_store import MemoryStore
from robust_tcav.api.model import Model, own_random_states
from robust_tcav.api.serialising import serialised
from robust_tcav.api.setting_up import ModelArgument, check_images, resolved
from robust_tcav.api.shown import ResultsInFigures
from robust_tcav.audit.release import PASS
from robust_tcav.audit.settings import Expectations, thresholds_of
from robust_tcav.backends import backend_behind
from robust_tcav.backends.loaded import LoadedModel
from robust_tcav.backends.rebuilding import save_weights
from robust_tcav.core.files import staged
from robust_tcav.core.messages import StudyError, listed
from robust_tcav.core.settings import Seed, checked
from robust_tcav.reliance.analysis import RelianceAnalysis
from robust_tcav.reliance.settings import RelianceSettings
from robust_tcav.repairing.analysis import RepairAnalysis, editors_for
from robust_tcav.repairing.assessment import assessed
from robust_tcav.repairing.sentences import repair_lines
from robust_tcav.repairing.settings import NOT_SAVED, RELEASE, RepairSettings
from robust_tcav.repairing.tuning import Tuning
from robust_tcav.repairing.verdict import rows_for
from robust_tcav.steps.analysis import Analysis
from robust_tcav.steps.gathering import gathered, with_origin
from robust_tcav.store.memory import MemoryRowStore
from robust_tcav.store.packs import Store

if TYPE_CHECKING:
    from robust_tcav.plotting.page import NotebookFigure

DEFAULTS = RepairSettings()
Concepts = Mapping[str, ImagesArgument | Mapping[str, Any]]


class Repair(ResultsInFigures):
    """`table` has each measure before and after, and `passed` says whether `model` passes the release check.

    `model` is the repaired one, which `save` writes. If that was no better, it is the original, and not `is_repaired`.
    """

    def __init__(
        self,
        tables: dict[str, pd.DataFrame],
        warnings: Sequence[str],
        original: Model,
        copy: LoadedModel,
        content: bytes,
    ) -> None:
        self.table = tables["repair"]
        self.is_repaired = not rows_for(self.table, NOT_SAVED)
        self.model = (copy if self.is_repaired else original.loaded).network.model
        [release] = rows_for(self.table, RELEASE)
        self.passed = release["finding_after" if self.is_repaired else "finding_before"] == PASS
        self._original = original.loaded
        self._copy = copy
        self._content = content
        super().__init__(tables, repair_lines(self.table, tables["repair_trials"]), warnings)

    def save(self, file: str | os.PathLike[str]) -> None:
        """Write the repaired model.

        Args:
            file: A name that ends in .keras or .pt2 gets the whole model. One that ends in .weights.h5, .pt or
                .safetensors gets the weights, for the code that built the original.
        """
        path = Path(file).expanduser()
        if not self.is_repaired:
            raise StudyError("The repair made the model no better, so there is nothing to save. Keep the original.")
        backend = backend_behind(self._original.network)
        is_unchanged = self.tables["repair_trials"]["repair_method"].iloc[0] != "erase"
        suffixes = [backend.SUFFIX, *(backend.weights_suffixes(self._original.spec) if is_unchanged else ())]
        if not path.name.lower().endswith(tuple(suffixes)):
            raise StudyError(f"This model is saved as {listed(suffixes, 10, 'or')}. Give a name that ends in that.")
        if path.resolve() in {path.resolve() for path in self._original.spec.local_files().values()}:
            raise StudyError(f"{path} is the original model. Give another name.")
        with staged(path) as scratch:
            if path.suffix.lower() == backend.SUFFIX:
                scratch.write_bytes(self._content)
            else:
                save_weights(self._original, self._copy, scratch)

    def plot(self) -> "NotebookFigure":
        """Before and after, as a Matplotlib figure."""
        from robust_tcav.plotting.theme import themed
        from robust_tcav.repairing.figures import draw_repair

        with themed():
            return draw_repair(self.table)

    def _figures(self) -> list["NotebookFigure"]:
        return [self.plot()]


@serialised
def repair(
    model: Any,
    train: Classes,
    concepts: Concepts,
    negatives: ImagesArgument | Sequence[ImagesArgument] | None = None,
    *,
    classes: Classes | None = None,
    test: Classes | None = None,
    keep: Concepts | None = None,
    method: str = DEFAULTS.method,
    layers: str | Sequence[str] | None = None,
    rank: int | None = None,
    learning_rate: float | None = None,
    max_steps: int = DEFAULTS.max_steps,
    batch_size: int = DEFAULTS.batch_size,
    photos: int = DEFAULTS.photos,
    reliance: bool = True,
    describer: str | os.PathLike[str] | Literal[False] | None = None,
    seed: int = 0,
    **model_keys: Any,
) -> Repair:
    """Make a copy of the model that does without the concepts. The model itself is not changed.

    Args:
        model: A `Model`, or anything that makes one with `model_keys`.
        train: Training images for every label, in any form that `score` takes for its classes.
        concepts: Those to take out, as for `score`.
        negatives: Images without the concepts. At most 500 are used. By default, the classes' images.
        classes: Other images by label, to test the repair on. Without them, some training images are held out.
        test: Images by label in which the shortcut does not hold, for the accuracy before and after.
        keep: Other concepts, whose reliance is compared before and after.
        method: `constrain` only tunes the model's weights, and `erase` also puts a projection into it.
        layers: The layers to test. The weights after the first one are tuned.
        rank: How many directions to take out. By default, 16 for each concept, but at most a quarter of the channels.
        learning_rate: As a share of a weight's usual size. By default, it rises while too much of a concept is left.
        max_steps: The most steps of tuning.
        batch_size: The images in each step.
        photos: The most training images of one label.
        reliance: `False` skips the layer tests, so that only concepts with an edit are measured.
        describer: The SigLIP or CLIP model that finds words: `hf://owner/name` or a folder.
        seed: It decides every random choice.
        **model_keys: The keywords of `Model`, such as `pixels=(0, 1)`.

    Returns:
        The repaired model, and each measure before and after.
    """
    argument = ModelArgument(repair, model, model_keys)
    keys = {"method": method, "rank": rank, "learning_rate": learning_rate, "max_steps": max_steps}
    settings = checked(RepairSettings, keys | {"batch_size": batch_size, "photos": photos})
    seed = checked(Seed, seed, "seed")
    if not (concepts and isinstance(concepts, Mapping) and isinstance(keep or {}, Mapping)):
        raise StudyError('Give concepts and keep by name, as in {"logo": images}.')
    train = by_class(train, "train", argument)
    classes = None if classes is None else by_class(classes, "classes", argument)
    test = {} if test is None else by_class(test, "test", argument)
    if len(train) < 2:
        raise StudyError("train: give training images for at least two labels.")
    if both := concepts.keys() & (keep or {}).keys():
        raise StudyError(f"'{min(both)}' is under both concepts and keep. Remove it from one.")
    given_images = argument.given_images(seed, describer)
    training = given_images.classes(train, "train", most=settings.photos)
    testing = given_images.classes(test, "test", most=settings.photos)
    selection = given_images.select(
        given_images.classes(classes, "classes") if classes else training,
        given_images.concepts({**concepts, **(keep or {})}),
        given_images.some_negatives(negatives),
        {"repair": settings.model_copy(update={"train": training, "test": testing})},
    )
    model = argument.loaded(given_images)
    chosen = resolved(model, layers, classes or train)
    asked = list(selection.concepts)
    check_images(selection, chosen, model, given_images.selected)
    analysis = Analysis(chosen, selection, dict.fromkeys(chosen.labels, asked), [], "probability", seed)
    tests = RelianceAnalysis(analysis)
    steps = RepairAnalysis(tests, settings, [*map(str, concepts)])
    memory = MemoryStore(model, given_images.selected, analysis)
    original = memory.stored
    detectors = memory.detectors()
    task = steps.tuning([])
    expectations = Expectations(expects=[*map(str, keep)] if keep else None)
    thresholds = thresholds_of(dict.fromkeys(chosen.labels, expectations), [], RelianceSettings())
    assessment = steps.assessment(thresholds, reliance)
    editors = editors_for(assessment.concepts, detectors, tests.additions(), original)
    with tempfile.TemporaryDirectory() as folder, own_random_states():
        tuning = Tuning(task, original, detectors, editors)
        trials = tuning.run()
        file = Path(folder, f"model{backend_behind(model.loaded.network).SUFFIX}")
        repaired = tuning.save(file)
        content = file.read_bytes()
    scratch = Store(Path(), MemoryRowStore)
    rows = assessed(assessment, original, repaired, scratch, detectors, tests.additions(), trials, [file.name])
    named = ((table, with_origin(row, model.name, selection, "repair")) for table, row in rows)
    tables, notes = gathered(settings, named)
    return Repair(tables, notes, model, repaired, content)
