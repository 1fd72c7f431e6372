"""Searching a large set of photos without a study."""

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from robust_tcav.api.album import Album
from robust_tcav.api.memory_store import MemoryStore
from robust_tcav.api.photos import Photos, ShapeOf, one_by_one
from robust_tcav.api.setting_up import ModelArgument, check_and_group, resolved
from robust_tcav.api.shown import ShownResults
from robust_tcav.api.turns import in_turn
from robust_tcav.core.messages import StudyError
from robust_tcav.core.settings import Seed, checked
from robust_tcav.inputs.photo import Photo
from robust_tcav.report.discoveries import search_lines
from robust_tcav.stages.analysis import Analysis
from robust_tcav.stages.reliance_analysis import RelianceAnalysis
from robust_tcav.stages.search_tally import Tally, unread_note
from robust_tcav.stages.searching import NO_SUBFOLDER, search_rows, subfolder_of
from robust_tcav.study.cavs import CavSettings

if TYPE_CHECKING:
    from robust_tcav.plotting.page import NotebookFigure

NEGATIVES = 200
PHOTOS_AT_ONCE = 256


class Search(ShownResults):
    """`photos` has a row for each concept, layer and photo, and `shares` one for each subfolder or label."""

    def __init__(self, tables: dict[str, pd.DataFrame], warnings: Sequence[str]) -> None:
        self.photos, self.shares = tables["search"], tables["search_shares"]
        super().__init__(tables, [*search_lines(self.shares)], warnings)

    def plot(self) -> "NotebookFigure":
        """The shares, as a Matplotlib figure."""
        from robust_tcav.experiments.search.figures import draw_search
        from robust_tcav.plotting.theme import themed

        with themed():
            return draw_search(self.shares)

    def _figures(self) -> list["NotebookFigure"]:
        from robust_tcav.experiments.search.figures import draw_search_examples
        from robust_tcav.plotting.theme import themed

        with themed():
            return [self.plot(), draw_search_examples(self.tables["search_examples"])]


@in_turn
def search(
    model: Any,
    photos: Photos | Mapping[Any, Photos],
    concepts: Mapping[str, Photos | Mapping[str, Any]],
    negatives: Photos | Sequence[Photos],
    *,
    layers: str | Sequence[str] | None = None,
    seed: int = 0,
    show_scans: bool = False,
    **model_keys: Any,
) -> Search:
    """List the photos that show each concept, and where. Only a few photos are held at a time.

    `photos` may be a generator. The shares go by a folder's subfolders, or by the keys of a mapping from labels to
    photos. The other arguments are those of `score`.
    """
    argument = ModelArgument(search, model, model_keys)
    if not (concepts and isinstance(concepts, Mapping)):
        raise StudyError('Give concepts by name, as in {"striped": photos}.')
    album = Album(seed := checked(Seed, seed, "seed"), argument.array_shape)
    waiting = _with_subsets(photos, argument.array_shape)
    part = [*islice(waiting, PHOTOS_AT_ONCE)]  # so that a wrong path is refused before the model is loaded
    selection = album.sources({}, concepts, album.some(negatives, NEGATIVES), {}).select(Path())
    model = argument.loaded(album)
    check_and_group(selection, model, album, [("the searched images", [photo for photo, _ in part])])
    analysis = Analysis(resolved(model, layers, {}), selection, {}, [], "probability", CavSettings(), seed)
    memory, sought = MemoryStore(model, album, analysis), RelianceAnalysis(analysis).sought
    finders = [
        finder
        for name, detectors in memory.detectors().items()
        for finder in sought(name, analysis.model.layers).finders(memory.store, detectors, model.info.framing)
    ]
    tally, tables, unread, shown = Tally(), [], list[Photo](), dict[str, Photo]()
    while part:
        model.check_range([photo for photo, _ in part])
        rows = search_rows(model.loaded, finders, part, unread)
        tables.append(tally.add(model.name, [each.facts for each in finders], rows))
        shown |= {photo.digest: photo for photo, _ in part}
        shown, part = {digest: shown[digest] for digest in tally.shown_photos}, [*islice(waiting, PHOTOS_AT_ONCE)]
    examples = tally.examples(lambda row: shown[row["sha256"]].displayed(show_scans))
    found = {
        "search": pd.concat(tables, ignore_index=True),
        "search_shares": tally.shares(),
        "search_examples": examples,
    }
    return Search(found, [unread_note([str(photo.name) for photo in unread])] if unread else [])


def _with_subsets(photos: Photos | Mapping[Any, Photos], shape_of: ShapeOf) -> Iterator[tuple[Photo, str]]:
    if isinstance(photos, Mapping) and photos:
        for label, own in photos.items():
            yield from ((photo, str(label)) for photo in one_by_one(own, f"photos.{label}", shape_of))
    else:
        is_folder = isinstance(photos, str | os.PathLike) and Path(photos).expanduser().is_dir()
        for photo in one_by_one(photos, "photos", shape_of):
            yield photo, subfolder_of(str(photo.name)) if is_folder else NO_SUBFOLDER
