"""Searching a large set of images without a study."""

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from robust_tcav.api.data_sets import label_names_of, name_of
from robust_tcav.api.images import ImagesArgument, ShapeOf, one_by_one
from robust_tcav.api.memory_store import MemoryStore
from robust_tcav.api.serialising import serialised
from robust_tcav.api.setting_up import ModelArgument, check_images, resolved
from robust_tcav.api.shown import ResultsInFigures
from robust_tcav.core.messages import StudyError
from robust_tcav.core.settings import Seed, checked
from robust_tcav.discovery.search.counts import SearchCounts, unread_note
from robust_tcav.discovery.search.rows import NO_SUBFOLDER, search_rows, subfolder_of
from robust_tcav.discovery.search.sentences import search_lines
from robust_tcav.images.image import InputImage
from robust_tcav.reliance.analysis import RelianceAnalysis
from robust_tcav.report.notes import words_not_shown
from robust_tcav.steps.analysis import Analysis

if TYPE_CHECKING:
    from robust_tcav.plotting.page import NotebookFigure

PHOTOS_AT_ONCE = 256
MOST_HELD = 1000  # arrays


class Search(ResultsInFigures):
    """`photos` has a row for each concept, layer and image, and `shares` one for each subfolder or label."""

    def __init__(self, tables: dict[str, pd.DataFrame], warnings: Sequence[str]) -> None:
        self.photos = tables["search"]
        self.shares = tables["search_shares"]
        super().__init__(tables, [*search_lines(self.shares)], warnings)

    def plot(self) -> "NotebookFigure":
        """The shares, as a Matplotlib figure."""
        from robust_tcav.discovery.search.figures import draw_search
        from robust_tcav.plotting.theme import themed

        with themed():
            return draw_search(self.shares)

    def _figures(self) -> list["NotebookFigure"]:
        from robust_tcav.discovery.search.figures import draw_search_examples
        from robust_tcav.plotting.theme import themed

        with themed():
            return [self.plot(), draw_search_examples(self.tables["search_examples"])]


@serialised
def search(
    model: Any,
    photos: ImagesArgument | Mapping[Any, ImagesArgument],
    concepts: Mapping[str, ImagesArgument | Mapping[str, Any]],
    negatives: ImagesArgument | Sequence[ImagesArgument] | None = None,
    *,
    layers: str | Sequence[str] | None = None,
    describer: str | os.PathLike[str] | Literal[False] | None = None,
    seed: int = 0,
    show_scans: bool = False,
    **model_keys: Any,
) -> Search:
    """List the images that show each concept, and where. Only a few images are held at a time.

    Args:
        model: A `Model`, or anything that makes one with `model_keys`.
        photos: The images to search, which may be a generator. The shares go by a folder's subfolders, or by the keys
            of a mapping from labels to images.
        concepts: By name, as for `score`.
        negatives: Images without the concepts. At most 500 are used. By default, some of each subset.
        layers: The layers to look at. The one that finds a concept best decides.
        describer: The SigLIP or CLIP model that finds words: `hf://owner/name` or a folder.
        seed: It decides every random choice.
        show_scans: Also show the DICOM scans that may have text burned in.
        **model_keys: The keywords of `Model`, such as `pixels=(0, 1)`.

    Returns:
        A row for each image, and the share of each subset that shows each concept.
    """
    argument = ModelArgument(search, model, model_keys)
    if not (concepts and isinstance(concepts, Mapping)):
        raise StudyError('Give concepts by name, as in {"striped": photos}.')
    given_images = argument.given_images(seed := checked(Seed, seed, "seed"), describer)
    waiting = _with_subsets(photos, argument.array_shape)
    part = [*islice(waiting, PHOTOS_AT_ONCE)]  # so that a wrong path is refused before the model is loaded
    specs = given_images.concepts(concepts)
    classes = {}
    if negatives is None or any(spec.lies_in_images and not spec.found_in for spec in specs.values()):
        subsets, waiting = _first_subsets(part, waiting)
        classes = given_images.classes(subsets, "photos", most=PHOTOS_AT_ONCE)
    selection = given_images.select(classes, specs, given_images.some_negatives(negatives))
    model = argument.loaded(given_images)
    chosen = resolved(model, layers, {})
    selection.classes = {}  # they have no labels, and only lent their images
    check_images(
        selection, chosen, model, given_images.selected, [("the searched images", [photo for photo, _ in part])]
    )
    analysis = Analysis(chosen, selection, {}, [], "probability", seed)
    memory = MemoryStore(model, given_images.selected, analysis)
    sought = RelianceAnalysis(analysis).sought
    finders = [
        finder
        for name, detectors in memory.detectors().items()
        for finder in sought(name, analysis.model.layers).finders(memory.store, detectors)
    ]
    search_counts = SearchCounts()
    tables = []
    unread: list[InputImage] = []
    shown: dict[str, InputImage] = {}
    while part:
        model.check_range([photo for photo, _ in part])
        rows = search_rows(model.loaded, finders, part, unread)
        tables.append(search_counts.add(model.name, [finder.facts for finder in finders], rows))
        shown |= {photo.digest: photo for photo, _ in part}
        shown = {digest: shown[digest] for digest in search_counts.shown_photos}
        part = [*islice(waiting, PHOTOS_AT_ONCE)]
    examples = search_counts.examples(lambda photo, _: shown[photo].displayed(show_scans))
    found = {
        "search": pd.concat(tables, ignore_index=True),
        "search_shares": search_counts.shares(),
        "search_examples": examples,
    }
    warnings = [unread_note([str(photo.name) for photo in unread])] if unread else []
    return Search(found, [*warnings, *(note.text for note in words_not_shown(selection))])


def _first_subsets(
    part: list[tuple[InputImage, str]], waiting: Iterator[tuple[InputImage, str]]
) -> tuple[dict[str, list[InputImage]], Iterator[tuple[InputImage, str]]]:
    """They stand in for a study's classes. With all that still waits to be searched."""
    ahead = [*islice(waiting, None if part[0][0].file else MOST_HELD)]
    subsets: dict[str, list[InputImage]] = {}
    for photo, subset in (*part, *ahead):
        subsets.setdefault(subset, []).append(photo)
    return subsets, chain(ahead, waiting)


def _with_subsets(
    photos: ImagesArgument | Mapping[Any, ImagesArgument], shape_of: ShapeOf
) -> Iterator[tuple[InputImage, str]]:
    if isinstance(photos, Mapping) and photos:
        for label, images in photos.items():
            yield from ((photo, str(label)) for photo, _ in one_by_one(images, f"photos.{label}", shape_of))
    else:
        is_folder = isinstance(photos, str | os.PathLike) and Path(photos).expanduser().is_dir()
        names = label_names_of(photos)
        for photo, labels in one_by_one(photos, "photos", shape_of):
            subset = subfolder_of(str(photo.name)) if is_folder else NO_SUBFOLDER
            yield photo, ", ".join(str(name_of(label, names)) for label in labels) or subset
