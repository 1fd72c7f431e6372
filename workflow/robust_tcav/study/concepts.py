"""A concept of a study: a set of images, a stamp, pairs of images with and without a cue, or a component."""

from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from robust_tcav.core.settings import StudyPath
from robust_tcav.images.settings import Images, Matching, Range
from robust_tcav.images.stamps import DEFAULT_SIZE, Place
from robust_tcav.images.tables.cells import plain_text
from robust_tcav.study.images import Negatives


class Concept(Matching, Images):
    negatives: Negatives | None = None
    stamp: StudyPath | None = None
    onto: Images | None = None
    size: Annotated[float, Field(gt=0)] = DEFAULT_SIZE
    place: Place = None
    with_: Images | None = Field(None, alias="with")
    without: Images | None = None
    component: StudyPath | None = None
    found_in: Images | None = None

    def forms(self) -> dict[str, Any]:
        return super().forms() | {"stamp": self.stamp, "with": self.with_ or self.without, "component": self.component}

    @model_validator(mode="after")
    def _check_pairs(self) -> Self:
        if not self.stamp and (odd := [key for key in ("onto", "size", "place") if key in self.model_fields_set]):
            raise ValueError(f"{odd[0]} belongs to a stamp. Remove it, or add the key 'stamp'.")
        if self.found_in and not self.component:
            raise ValueError("found_in belongs to a component. Remove it, or add the key 'component'.")
        if self.component and (more := [key for key in ("count", "sample", "negatives") if getattr(self, key)]):
            raise ValueError(f"a component brings its own pairs of photos, so it takes no {more[0]}. Remove it.")
        if self.size > 1 and self.stamp:
            raise ValueError(
                f"at size {self.size:g} the stamp {self.stamp.name} is larger than the photo. Give its width as a "
                "share of the photo's, such as 0.3."
            )
        if (self.with_ is None) != (self.without is None):
            raise ValueError("pairs need both with and without: the same photos, with the cue and without it.")
        if self.is_paired and self.match:
            raise ValueError("a stamp or pairs need no match, since each photo is compared with itself. Remove it.")
        if self.without and (self.without.count or self.without.sample):
            raise ValueError("give count or sample under 'with'. The photos of 'without' follow by their names.")
        return self

    @property
    def is_paired(self) -> bool:
        return bool(self.stamp or self.with_ or self.component)

    @property
    def twins_are_negatives(self) -> bool:
        return bool((self.plain or self.component) and not self.negatives)

    @property
    def shown(self) -> Images | None:
        """The files that show the concept. A stamp has none, and a component's file lists its own."""
        return None if self.stamp or self.component else self._narrowed(self.with_) if self.with_ else self

    @property
    def plain(self) -> Images | None:
        """The files without the cue, unless a stamp is pasted on the negatives."""
        return self._narrowed(self.onto) if self.onto else self.without

    def _narrowed(self, images: Images) -> Images:
        keys = {"count": self.count, "sample": self.sample} if self.count or self.sample else {}
        return images.model_copy(update=keys if self.seed is None else keys | {"seed": self.seed})

    def matching(self, default: Negatives | None, classes: Iterable[Images]) -> Matching:
        """The lists add up, so that naming a column or a narrower pool never drops the match on the class."""
        if self.is_paired:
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
