"""A concept of a study: a set of images, a cue to add to any image, pairs of images, regions of images, or words."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from robust_tcav.core.messages import listed, suggest
from robust_tcav.core.settings import StudyPath, beside_study
from robust_tcav.images.filters import BUILT_IN
from robust_tcav.images.settings import Images, Matching, Range, TableKeys
from robust_tcav.images.stamps import DEFAULT_SIZE, Place
from robust_tcav.images.tables.cells import plain_text
from robust_tcav.study.images import DefaultNegatives, Negatives
from robust_tcav.words.settings import Words

SPELLINGS = {"gray": "grey", "jpg": "jpeg"}
REGION_KEYS = ("box", "masks", "annotations", "component")
WORD_KEYS = ("words", "regions")
# The keys that only some forms take.
BELONGS_TO = {
    "onto": ("stamp", "edit"),
    "size": ("stamp",),
    "place": ("stamp",),
    "outside": REGION_KEYS[:3],
    "found_in": (*REGION_KEYS, *WORD_KEYS),
}


class Concept(Matching, Images):
    negatives: Negatives | None = None
    stamp: StudyPath | None = None
    edit: str | None = None
    onto: Images | None = None
    size: Annotated[float, Field(gt=0)] = DEFAULT_SIZE
    place: Place = None
    with_: Images | None = Field(None, alias="with")
    without: Images | None = None
    box: tuple[float, float, float, float] | None = None
    masks: StudyPath | None = None
    annotations: StudyPath | None = None
    outside: bool = False
    component: StudyPath | None = None
    words: Words | None = None
    regions: StudyPath | None = None
    found_in: Images | None = None

    def forms(self) -> dict[str, Any]:
        regions = {key: getattr(self, key) for key in (*REGION_KEYS, *WORD_KEYS)}
        return super().forms() | {"stamp": self.stamp, "edit": self.edit, "with": self.with_ or self.without} | regions

    @field_validator("edit")
    @classmethod
    def _locate_edit(cls, edit: str | None, info: ValidationInfo) -> str | None:
        if edit is None:
            return None
        file, _, function = edit.rpartition(":")
        if file.endswith(".py"):
            return f"{beside_study(Path(file), info)}:{function}"
        name = SPELLINGS.get(edit.strip().lower(), edit.strip().lower())
        if name not in BUILT_IN:
            raise ValueError(f"unknown edit '{edit}'. {suggest(name, BUILT_IN)} Give your own as file.py:function.")
        return name

    @field_validator("words", mode="before")
    @classmethod
    def _ask_for_one_phrase(cls, words: Any) -> Any:
        if isinstance(words, list | tuple):
            raise ValueError("give one word or phrase, such as a rock wall. Make a concept of each.")
        return words

    @field_validator("box", mode="before")
    @classmethod
    def _check_length(cls, box: Any) -> Any:
        if box is not None and (isinstance(box, str | int | float | dict) or len(box) != 4):
            raise ValueError("give left, top, right and bottom, as shares of the image, such as [0.75, 0, 1, 0.2].")
        return box

    @field_validator("box")
    @classmethod
    def _check_box(cls, box: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if box and not 0 <= min(box) <= max(box) <= 1:
            raise ValueError(
                "a box is in shares of the image from 0 to 1, not in pixels. Divide left and right by the image's "
                "width, and top and bottom by its height."
            )
        if box and (box[0] >= box[2] or box[1] >= box[3]):
            raise ValueError("the box is empty. Give left, top, right and bottom, not a width and a height.")
        return box

    @model_validator(mode="after")
    def _check_pairs(self) -> Self:
        for key, forms in BELONGS_TO.items():
            if key in self.model_fields_set and not any(getattr(self, form) for form in forms):
                raise ValueError(f"{key} belongs to {listed(forms, last='or')}. Remove it, or add that key.")
        if self.component and (more := [key for key in ("count", "sample") if getattr(self, key)]):
            raise ValueError(f"a component brings its own images, so it takes no {more[0]}. Remove it.")
        if self.has_words and (
            more := [key for key in ("count", "sample", "negatives", "match") if getattr(self, key)]
        ):
            raise ValueError(f"words are found in crops and compared with other crops, so they take no {more[0]}.")
        if self.has_regions and self.negatives:
            raise ValueError(
                "a region is compared with its own images, covered, so it takes no negatives. Remove them."
            )
        if self.outside and self.box == (0, 0, 1, 1):
            raise ValueError("the box is the whole image, so the region outside it is empty. Give a smaller box.")
        if self.size > 1 and self.stamp:
            raise ValueError(
                f"at size {self.size:g} the stamp {self.stamp.name} is larger than the image. Give its width as a "
                "share of the image's, such as 0.3."
            )
        if (self.with_ is None) != (self.without is None):
            raise ValueError("pairs need both with and without: the same images, with the cue and without it.")
        if self.is_paired and self.match:
            raise ValueError("a stamp or pairs need no match, since each image is compared with itself. Remove it.")
        if self.without and (self.without.count or self.without.sample):
            raise ValueError("give count or sample under 'with'. The images of 'without' follow by their names.")
        return self

    @property
    def is_added(self) -> bool:
        """Whether it can be put on any image."""
        return bool(self.stamp or self.edit)

    @property
    def has_regions(self) -> bool:
        return any(getattr(self, key) for key in REGION_KEYS)

    @property
    def has_words(self) -> bool:
        return bool(self.words or self.regions)

    @property
    def lies_in_images(self) -> bool:
        """Whether it is a part of other sets' images, which also give its negatives."""
        return self.has_regions or self.has_words

    @property
    def is_paired(self) -> bool:
        return bool(self.is_added or self.with_ or self.has_regions)

    @property
    def twins_are_negatives(self) -> bool:
        return bool((self.plain or self.has_regions) and not self.negatives)

    @property
    def kind(self) -> str | None:
        """Its category among the study's concepts. That of annotations is one of their own."""
        return None if self.annotations else self.category

    @property
    def shown(self) -> Images | None:
        """The files that show the concept. A stamp or an edit has none, and neither have regions and words."""
        if self.is_added or self.lies_in_images:
            return None
        return self._narrowed(self.with_) if self.with_ else self

    def rest_of_table(self) -> Negatives:
        """As a pool. The concept's own rows are never drawn from it."""
        keys = {key: getattr(self, key) for key in TableKeys.model_fields if key != "where"}
        return DefaultNegatives.drawn_from(Images.model_construct(**keys))

    @property
    def plain(self) -> Images | None:
        """The files without the cue, unless it is added to the negatives."""
        return self._narrowed(self.onto) if self.onto else self.without

    def _narrowed(self, images: Images) -> Images:
        keys = {"count": self.count, "sample": self.sample} if self.count or self.sample else {}
        return images.model_copy(update=keys if self.seed is None else keys | {"seed": self.seed})

    def matching(self, default: Negatives | None, classes: Iterable[Images]) -> Matching:
        """The lists add up, so that naming a column or a narrower pool never drops the match on the class."""
        if self.is_paired or self.has_words:
            return Matching()
        negatives = self.negatives or default
        pools = [
            negatives.pool.rows_from if negatives and negatives.pool else None
            for negatives in (default, self.negatives)
        ]
        givers = [default if not self.negatives or pools[0] == pools[1] else None, self.negatives, self]
        stated: list[Matching] = [giver for giver in givers if giver]
        if negatives and negatives.pool and all(giver.match != [] for giver in stated):
            stated.insert(0, self._on_classes(negatives.pool, classes))
        columns: dict[str, str] = {}  # however each is spelt
        for column in (column for giver in stated for column in giver.match or ()):
            columns[plain_text(column)] = column
        bands = {column: edges for giver in stated for column, edges in giver.bands.items()}
        return Matching(match=list(columns.values()) or None, bands=bands)

    def _on_classes(self, pool: Images, classes: Iterable[Images]) -> Matching:
        """The columns that choose the classes from the concept's own table.

        Unmatched, a concept that only goes with a class seems to be used. A column that chooses the concept or its
        negatives is what sets those apart, and cannot be matched.
        """
        taken = {plain_text(column) for column in (*self.where, *pool.where)}
        columns: list[str] = []
        limits: dict[str, list[float]] = {}
        for target in classes:
            if not (self.rows_from and self.rows_from == pool.rows_from == target.rows_from):
                continue
            for column, values in target.where.items():
                if plain_text(column) not in taken:
                    columns.append(column)
                    if ends := [end for value in values if isinstance(value, Range) for end in value.band_limits()]:
                        limits[column] = sorted({*limits.get(column, ()), *ends})
        return Matching(match=list(dict.fromkeys(columns)), bands=dict(limits))
