"""Saying in words what a model relies on, without a study."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from robust_tcav.api.by_class import Classes, by_class
from robust_tcav.api.images import ImagesArgument
from robust_tcav.api.memory_store import MemoryStore
from robust_tcav.api.results import one_of
from robust_tcav.api.serialising import serialised
from robust_tcav.api.setting_up import ModelArgument, check_images, resolved
from robust_tcav.api.shown import ShownResults, cell_of_cards, with_pictures
from robust_tcav.audit.settings import Minimums
from robust_tcav.core.files import write_json
from robust_tcav.core.messages import StudyError
from robust_tcav.core.settings import Count, Seed, checked
from robust_tcav.core.tables import NamedRow
from robust_tcav.discovery.scan.analysis import scan_task
from robust_tcav.discovery.scan.cards import word_cards
from robust_tcav.discovery.scan.rows import Scanner
from robust_tcav.discovery.scan.sentences import scan_lines
from robust_tcav.discovery.scan.settings import USUAL_IMAGES, ScanSettings
from robust_tcav.reliance.places import middle_layer
from robust_tcav.steps.base import NOTHING_TO_COMPARE
from robust_tcav.steps.gathering import gathered, with_origin
from robust_tcav.tcav.analysis import TcavAnalysis
from robust_tcav.tcav.settings import CavSettings
from robust_tcav.words.finding import find_words

if TYPE_CHECKING:
    from robust_tcav.plotting.page import NotebookFigure


class Scan(ShownResults):
    """`words` has a row for each class and tested word, from the largest reliance down."""

    def __init__(self, tables: dict[str, pd.DataFrame], warnings: Sequence[str], cell: str) -> None:
        self._cell = cell
        self._regions = dict(zip(tables["scan"]["words"], tables["scan"]["concept_file"], strict=True))
        self.words = tables["scan"].drop(columns="concept_file")
        super().__init__(tables | {"scan": self.words}, [*scan_lines(self.words)], warnings)

    def plot(self) -> "NotebookFigure":
        """The crops that stood for each word, as a Matplotlib figure."""
        from robust_tcav.discovery.scan.figures import draw_scan
        from robust_tcav.plotting.theme import themed

        with themed():
            return draw_scan(self.words, self.tables["scan_examples"])

    def save_regions(self, words: str, file: str | os.PathLike[str]) -> None:
        """Write the crops that stood for some words. As the concept `{"regions": file}`, they need no describer."""
        write_json(Path(file).expanduser(), self._regions[one_of(words, self._regions, "words")])

    def _repr_html_(self) -> str:
        return self._cell


@serialised
def scan(
    model: Any,
    classes: Classes,
    negatives: ImagesArgument | Sequence[ImagesArgument] | None = None,
    *,
    words: str | Sequence[str] = (),
    vocabulary: str | os.PathLike[str] | Sequence[str] | None = None,
    best: int = ScanSettings().best,
    photos: int = USUAL_IMAGES,
    layers: str | Sequence[str] | None = None,
    min_reliance: float | None = None,
    describer: str | os.PathLike[str] | None = None,
    seed: int = 0,
    show_scans: bool = False,
    **model_keys: Any,
) -> Scan:
    """Say in words what each class relies on, from its images alone. It needs `robust-tcav[words]`.

    Args:
        model: A `Model`, or anything that makes one with `model_keys`.
        classes: The images of each class, as for `score`.
        negatives: Other images to compare a class with. They are needed only if there is one class.
        words: Words or phrases to test besides the vocabulary's best.
        vocabulary: A list of words, or a file with one on each line, in place of the built-in one.
        best: How many of the vocabulary's words to test for each class.
        photos: The most images to take of a class.
        layers: The layer to look at. Of several, or by default, the middle one is taken.
        min_reliance: The smallest effect that matters, in log-odds. By default, it is 15% of the class's gap.
        describer: The SigLIP or CLIP model that finds words: `hf://owner/name` or a folder.
        seed: It decides every random choice.
        show_scans: Also show the DICOM scans that may have text burned in.
        **model_keys: The keywords of `Model`, such as `pixels=(0, 1)`.

    Returns:
        The words of each class, with their reliance and the crops that stood for them.
    """
    argument = ModelArgument(scan, model, model_keys)
    settings = checked(ScanSettings, {"words": words, "vocabulary": vocabulary, "best": best})
    seed = checked(Seed, seed, "seed")
    minimum = checked(Minimums, {"min_reliance": min_reliance}).min_reliance
    classes = by_class(classes, "classes", argument)
    if negatives is None and len(classes) == 1:
        raise StudyError(f'scan: {NOTHING_TO_COMPARE} negatives="photos/random".')
    given_images = argument.given_images(seed, describer)
    word_finder = given_images.describer
    given_classes = given_images.classes(classes, "classes", most=checked(Count, photos, "photos"))
    selection = given_images.select(given_classes, {}, given_images.some_negatives(negatives), {"scan": settings})
    as_given = {name: images.model_copy() for name, images in selection.classes.items()}  # as a study describes them
    model = argument.loaded(given_images)
    chosen = resolved(model, middle_layer(resolved(model, layers, {})), classes)
    check_images(selection, chosen, model, given_images.selected)
    found = find_words(as_given, given_images.selected, *settings.words_to_find(), word_finder, seed)
    no_concepts = {name: list[str]() for name in chosen.labels}
    analysis = TcavAnalysis(chosen, selection, no_concepts, [], "probability", seed, CavSettings())
    task = scan_task(analysis, settings, dict.fromkeys(chosen.labels, minimum), chosen.layers)
    memory = MemoryStore(model, given_images.selected, analysis)
    scanner = Scanner(task, found, memory.stored)
    memory.keep(scanner.needed_images)
    rows: list[NamedRow] = []
    for _, of_class in zip(memory.checked_classes(analysis), task.classes, strict=True):
        for table, row in scanner.rows(of_class):
            named = with_origin(row, model.name, selection, "scan")
            rows.append((table, with_pictures(named, memory.stored, show_scans)))
    tables, notes = gathered(settings, rows)
    warnings = [*memory.doubts(), *notes]
    cards = word_cards(tables["scan"], tables["scan_examples"])
    return Scan(tables, warnings, cell_of_cards("scan", cards, rows, memory.painter(show_scans), warnings))
