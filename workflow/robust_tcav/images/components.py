"""A discovered component as a concept: the regions that show it, in some images of its class.

It is made of pixels and not of a layer's channels, so any model can be tested with it.
"""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from robust_tcav.core.files import digest_of
from robust_tcav.core.messages import StudyError
from robust_tcav.core.settings import read_text
from robust_tcav.images.masks import as_text, box_mask
from robust_tcav.images.regions import Region
from robust_tcav.images.stamps import Share

FOLDER = "components"  # within a report


class Origin(BaseModel):
    of_class: str
    number: int
    layer: str
    found_in: list[str]  # all the images that the factorisation saw


class Component(Origin):
    """Users keep its file, so a change of these fields needs a new format version."""

    format_version: Literal[2] = 2
    regions: Annotated[list[Region], Field(min_length=1)]  # in images that it was found in, and in held-out ones

    @property
    def file(self) -> str:
        """Named by its content, so that a later run never changes what a study refers to."""
        title = re.sub(r"\W+", "-", self.of_class).strip("-")[:40] or "class"
        return f"{FOLDER}/{title}-{self.number}-{digest_of(self)[:8]}.json"


class BoxCover(BaseModel):
    """A box of an image, and the top left corner of the part of that image which is pasted over it."""

    photo: str
    box: tuple[tuple[Share, Share], tuple[Share, Share]]
    source: tuple[Share, Share]

    def as_region(self) -> Region:
        (left, top), (right, bottom) = self.box
        x, y = self.source
        source = box_mask([x, y, x + right - left, y + bottom - top])
        return Region(photo=self.photo, mask=as_text(box_mask([left, top, right, bottom])), source=as_text(source))


class FirstFormat(Origin):
    format_version: Literal[1] = 1
    covers: Annotated[list[BoxCover], Field(min_length=1)]

    def migrated(self) -> Component:
        origin = self.model_dump(include=set(Origin.model_fields))
        return Component(**origin, regions=[cover.as_region() for cover in self.covers])


def read_component(file: Path, place: str) -> Component:
    try:
        stored: Component | FirstFormat = TypeAdapter(Component | FirstFormat).validate_json(read_text(file))
        return stored.migrated() if isinstance(stored, FirstFormat) else stored
    except StudyError as error:
        raise StudyError(f"{place}.component: {error}") from None
    except ValidationError:
        raise StudyError(
            f"{place}.component: {file} is not a component that this release can read. Give a file that discover "
            f"wrote to a report's folder {FOLDER}/."
        ) from None


def no_photos_of(component: Component) -> str:
    return (
        f"the component is made from images of “{component.of_class}”, and there is no class of that name. Give "
        "found_in: the images that discover ran on."
    )
