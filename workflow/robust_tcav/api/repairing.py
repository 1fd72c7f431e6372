"""Repairing a model without a study."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from robust_tcav.api.images import ImagesArgument
from robust_tcav.api.memory_store import MemoryStore
from robust_tcav.api.model import Model, own_random_states
from robust_tcav.api.serialising import serialised
from robust_tcav.api.setting_up import ModelArgument, check_images, resolved
from robust_tcav.api.shown import ShownResults
from robust_tcav.backends import backend_behind
from robust_tcav.core.files import staged
from robust_tcav.core.messages import StudyError
from robust_tcav.core.settings import Seed, checked
from robust_tcav.reliance.analysis import RelianceAnalysis
from robust_tcav.repairing.analysis import RepairAnalysis, assessed, editors_for, trial_rows
from robust_tcav.repairing.sentences import repair_lines
from robust_tcav.repairing.settings import RepairSettings
from robust_tcav.repairing.tuning import TuningSearch
from robust_tcav.steps.analysis import Analysis
from robust_tcav.steps.gathering import gathered, with_origin
from robust_tcav.store.memory import MemoryRowStore
from robust_tcav.store.packs import Store

if TYPE_CHECKING:
    from robust_tcav.plotting.page import NotebookFigure

DEFAULTS = RepairSettings()
Concepts = Mapping[str, ImagesArgument | Mapping[str, Any]]


class Repair(ShownResults):
    """`table` has each measure before and after. `model` is the repaired one, which `save` writes."""

    def __init__(
        self, tables: dict[str, pd.DataFrame], warnings: Sequence[str], original: Model, model: Any, content: bytes
    ) -> None:
        self.table = tables["repair"]
        self.model = model
        self._original = original
        self._content = content
        self._suffix = backend_behind(original.loaded.network).SUFFIX
        super().__init__(tables, [*repair_lines(self.table, tables["repair_trials"])], warnings)

    def save(self, file: str | os.PathLike[str]) -> None:
        """As a .keras file, or a .pt2 file for PyTorch."""
        path = Path(file).expanduser()
        if path.suffix != self._suffix:
            raise StudyError(f"This model is saved as a {self._suffix} file. Give a name that ends in that.")
        if path.resolve() in {path.resolve() for path in self._original.loaded.spec.local_files().values()}:
            raise StudyError(f"{path} is the original model. Give another name.")
        with staged(path) as scratch:
            scratch.write_bytes(self._content)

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
    train: Mapping[Any, ImagesArgument],
    concepts: Concepts,
    negatives: ImagesArgument | Sequence[ImagesArgument] | None = None,
    *,
    classes: Mapping[Any, ImagesArgument] | None = None,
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
        train: Training images, for at least two labels.
        concepts: Those to take out, as for `score`.
        negatives: Images without the concepts. At most 500 are used. By default, the classes' images.
        classes: Other images by label, to test the repair on. Without them, some training images are held out.
        keep: Concepts whose reliance should survive.
        method: `erase` puts a projection into the model, and `constrain` only tunes its weights.
        layers: The layers to choose among.
        rank: How many directions to take out. By default, held-out images choose it.
        learning_rate: As a share of a weight's usual size. By default, held-out images choose it.
        max_steps: The most steps of tuning.
        batch_size: The images in each step.
        photos: The most training images of one label.
        reliance: `False` skips measuring reliance before and after.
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
    if not (concepts and all(isinstance(given, Mapping) for given in (train, concepts, classes or {}, keep or {}))):
        raise StudyError('Give train, concepts, classes and keep by name, as in {"sea": photos}.')
    if len(train) < 2:
        raise StudyError("train: give training photos for at least two labels.")
    if both := concepts.keys() & (keep or {}).keys():
        raise StudyError(f"'{min(both)}' is under both concepts and keep. Remove it from one.")
    given_images = argument.given_images(seed, describer)
    training = given_images.classes(train, "train", most=settings.photos)
    selection = given_images.select(
        given_images.classes(classes, "classes") if classes else training,
        given_images.concepts({**concepts, **(keep or {})}),
        given_images.some_negatives(negatives),
        {"repair": settings.model_copy(update={"train": training})},
    )
    model = argument.loaded(given_images)
    chosen = resolved(model, layers, classes or train)
    asked = list(selection.concepts)
    check_images(selection, chosen, model, given_images.selected)
    analysis = Analysis(chosen, selection, dict.fromkeys(chosen.labels, asked), [], "probability", seed)
    steps = RepairAnalysis(RelianceAnalysis(analysis), settings, [*map(str, concepts)])
    memory = MemoryStore(model, given_images.selected, analysis)
    tuning = steps.tuning([])
    original = memory.stored
    detectors = memory.detectors()
    assessment = steps.assessment(analysis.concepts_of, reliance)
    editors = editors_for(tuning.concepts, detectors, steps.additions, original)
    with tempfile.TemporaryDirectory() as folder, own_random_states():
        search = TuningSearch(tuning, original, editors)
        file = Path(folder, f"model{backend_behind(model.loaded.network).SUFFIX}")
        trials = trial_rows(search.run(), file.name)
        repaired = search.save(file)
        content = file.read_bytes()
    rows = chain(assessed(assessment, original, editors, repaired, Store(Path(), MemoryRowStore)), trials)
    named = ((table, with_origin(row, model.name, selection, "repair")) for table, row in rows)
    tables, notes = gathered(settings, named)
    return Repair(tables, notes, model, repaired.network.model, content)
