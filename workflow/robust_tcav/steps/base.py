"""What a step declares in its settings. A study, the pipeline and the command know a step by nothing else."""

from collections.abc import Collection, Iterator
from typing import ClassVar, Literal, NamedTuple

from robust_tcav.core.settings import Names, Section
from robust_tcav.core.tables import PICTURE_COLUMNS, NamedRow, Row, Table, Tables
from robust_tcav.images.settings import Images

Rows = Iterator[NamedRow]
NOTES = "notes"
NOTHING_TO_COMPARE = "a class needs other images to be compared with. Add a second class, or random images, as in"
PHOTO = ["file", "sha256"]


def note(text: str) -> tuple[str, Row]:
    """Something that the step could not do. It is shown during the run and in the report."""
    return NOTES, {"text": text}


class ImageRequest(NamedTuple):
    key: str  # where the step's settings give them
    images: Images
    most: int  # unless they have a count of their own


class StreamedImages(NamedTuple):
    key: str
    images: Images
    limit: int  # a larger set is refused
    label_column: str | None


class Step(Section):
    """Its fields are its settings in a study.

    Reading a study imports every step's settings, so they import slow libraries only when they are used.
    """

    tables: ClassVar[dict[str, list[str]]]  # their columns; `model` and `file` are filled in for it
    long_tables: ClassVar[tuple[str, ...]] = ()  # those that the report must not read, to keep its memory flat
    is_own_section: ClassVar[bool] = False  # a study gives it at the top level, and not under `experiments`

    @classmethod
    def has_pictures(cls) -> bool:
        return any(column in PICTURE_COLUMNS for columns in cls.tables.values() for column in columns)

    def finish(self, tables: dict[str, Table]) -> dict[str, Table]:
        """Anything that needs the rows of all its jobs at once."""
        return tables

    def files_kept(self, tables: Tables) -> Collection[str]:
        """Of the further files that its jobs make, those that belong in the report, by their path within it."""
        return ()


class ModelStep(Step):
    """A step on the study's models. Its first fields narrow it to part of the study."""

    models: Names | None = None
    classes: Names | None = None
    concepts: Names | None = None
    layers: Names | None = None
    methods: Names | None = None

    needs_concepts: ClassVar[bool] = True
    negatives_needed: ClassVar[int] = 0  # to compare a class with, even in a study without concepts
    uses_describer: ClassVar[bool] = False  # if there is one
    saves_models: ClassVar[bool] = False  # in files that are named after them
    # Its settings whose keys name a layer or a concept, which the study then checks.
    keyed_by: ClassVar[dict[str, Literal["layer", "concept"]]] = {}

    def require_complete(self) -> None:
        """Raise ValueError if a key is missing that a study must give, but Python gives as an argument."""

    def labelled_images(self) -> dict[str, ImageRequest]:
        """Further images that it needs in the store, by label. They come as `selection.shown[NAME]`."""
        return {}

    def streamed_images(self) -> StreamedImages | None:
        """Images that only pass the network, and never reach the store."""
        return None

    def words_to_find(self) -> tuple[list[str], list[str]]:
        """Words whose crops it needs in the classes' images: always, and only if those show them."""
        return [], []

    def spare_needed(self, sets: int, sizes: list[int]) -> int:
        """How many images it needs from a pool beyond the negative sets. They come as `data.spare`."""
        return 0

    def noise_needed(self) -> int:
        """How many noise images it needs in the store. They come as `data.noise`."""
        return 0

    def photos_to_add(self, concept: str) -> list[tuple[str, Images]]:
        """Further images for a concept, each set with its key in the settings. They come as `data.added`."""
        return []
