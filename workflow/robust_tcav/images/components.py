"""A discovered component as a concept: photos that show it, each paired with itself with the component covered.

It is made of pixels and not of a layer's channels, so any model can be tested with it.
"""

import re
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from robust_tcav.core.files import digest_of
from robust_tcav.core.messages import StudyError
from robust_tcav.core.settings import read_text

FOLDER = "components"  # within a report
Point = tuple[Annotated[float, Field(ge=0, le=1)], Annotated[float, Field(ge=0, le=1)]]  # shares of the photo


class Cover(BaseModel):
    """A box of a photo, and the top left corner of the part of that photo which is pasted over it."""

    model_config = ConfigDict(frozen=True)

    photo: str
    box: tuple[Point, Point]
    source: Point

    @property
    def digest(self) -> str:
        """It names the covered photo, as a file's SHA-256 names any other."""
        return digest_of(["cover", self])

    def elsewhere(self) -> "Cover":
        """The same damage beside the cue: the source is covered with the nearest part that overlaps neither box."""
        cue = np.array(self.box[0])
        start = np.array(self.source)
        size = np.array(self.box[1]) - cue
        steps = np.linspace(0, 1, 17)
        corners = np.stack(np.meshgrid(steps, steps), axis=2).reshape(-1, 2) * (1 - size)
        on_cue, on_itself = (np.maximum(0, size - np.abs(corners - corner)).prod(axis=1) for corner in (cue, start))
        distances = np.abs(corners - start) @ [2, 1]  # scenes change less across than down
        source = corners[np.lexsort((distances, on_itself.round(6), on_cue.round(6)))[0]]
        box = np.clip([start, start + size], 0, 1).round(4).tolist()
        return Cover(photo=self.photo, box=box, source=source.round(4).tolist())


class Component(BaseModel):
    """Users keep its file, so a change of these fields needs a new format version."""

    format_version: Literal[1] = 1
    of_class: str
    number: int
    layer: str
    covers: Annotated[list[Cover], Field(min_length=1)]
    found_in: list[str]  # all the photos that the factorisation saw

    @property
    def file(self) -> str:
        """Named by its content, so that a later run never changes what a study refers to."""
        title = re.sub(r"\W+", "-", self.of_class).strip("-")[:40] or "class"
        return f"{FOLDER}/{title}-{self.number}-{digest_of(self)[:8]}.json"


def read_component(file: Path, place: str) -> Component:
    try:
        return Component.model_validate_json(read_text(file))
    except StudyError as error:
        raise StudyError(f"{place}.component: {error}") from None
    except ValidationError:
        raise StudyError(
            f"{place}.component: {file} is not a component that this release can read. Give a file that discover "
            f"wrote to a report's folder {FOLDER}/."
        ) from None


def no_photos_of(component: Component) -> str:
    return (
        f"the component is made from photos of “{component.of_class}”, and there is no class of that name. Give "
        "found_in: the photos that discover ran on."
    )
