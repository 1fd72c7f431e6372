"""A picture that is pasted on images. A stamped image is never stored: it is made whenever it is decoded."""

import re
from pathlib import Path
from statistics import median
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from robust_tcav.core.files import digest_of, digest_of_file
from robust_tcav.core.messages import StudyError, suggest
from robust_tcav.images.framing import Framing

DEFAULT_SIZE = 0.3
MOST_BYTES = 10**8
SMALLEST_CROP, LARGEST_CROP = 0.04, 0.4  # of the width: between these, a small picture is surely a crop
# The stamp's centre, as shares of the image's width and height. It is moved in until the stamp fits.
PLACES = {
    f"{row} {column}".strip() or "centre": (x, y)
    for y, row in ((0, "top"), (0.5, ""), (1, "bottom"))
    for x, column in ((0, "left"), (0.5, ""), (1, "right"))
}


def _as_shares(place: Any) -> Any:
    if not isinstance(place, str):
        return place
    words = " ".join(re.sub(r"[_-]|centre|center|middle", " ", place.lower()).split()) or "centre"
    if words not in (known := {"random": None, **PLACES}):
        raise ValueError(f"unknown place '{place}'. {suggest(words, known)} [x, y] gives shares of the image.")
    return known[words]


Share = Annotated[float, Field(ge=0, le=1)]
Place = Annotated[tuple[Share, Share] | None, BeforeValidator(_as_shares)]  # None is another place on each image


class Stamp(BaseModel):
    model_config = ConfigDict(frozen=True)

    file: Path
    digest: str
    size: float  # its width, as a share of the image's
    place: tuple[float, float] | None
    seed: int
    picture: Any = Field(None, exclude=True, repr=False)  # in RGBA, for one that was given in memory
    seen_in: int = 0  # so many class images gave its size or its place

    def digest_on(self, photo: str) -> str:
        """It names the stamped image, as a file's SHA-256 names any other."""
        return digest_of(["stamp", self.digest, self.size, self.place or self.seed, photo])

    def position_on(self, photo: str, size: tuple[int, int], stamp_size: tuple[int, int]) -> tuple[int, int]:
        """Of its top left corner, where the image and the stamp have these widths and heights."""
        room = [whole - part for whole, part in zip(size, stamp_size, strict=True)]
        if self.place is None:
            x, y = (int(digest_of([self.seed, photo, axis]), 16) % (room[axis] + 1) for axis in (0, 1))
        else:
            x, y = (
                min(room[axis], max(0, round(self.place[axis] * size[axis] - stamp_size[axis] / 2))) for axis in (0, 1)
            )
        return x, y


class Crops(BaseModel):
    """Small pictures of one cue. Each image gets one of them as its stamp."""

    stamps: list[Stamp]
    side: float  # the longer one of the usual picture, in pixels

    def may_be_whole(self, framing: Framing) -> bool:
        """Whether they could be whole images for this model, or shrink to nearly nothing as crops."""
        is_tiny = median(stamp.size for stamp in self.stamps) < SMALLEST_CROP
        return is_tiny or self.side >= LARGEST_CROP * min(framing.height, framing.width)

    def stamp_for(self, photo: str) -> Stamp:
        return self.stamps[int(digest_of(["crop", photo]), 16) % len(self.stamps)]

    def digest_on(self, photo: str) -> str:
        return self.stamp_for(photo).digest_on(photo)


def stamp_digest(file: Path, place: str) -> str:
    if not file.is_file():
        cure = "Give one picture, such as a PNG." if file.is_dir() else "Correct the path."
        raise StudyError(f"{place}.stamp: there is no file at {file}. {cure}")
    if file.stat().st_size > MOST_BYTES:
        raise StudyError(f"{place}.stamp: {file} is larger than the limit of {MOST_BYTES // 10**6} MB. Scale it down.")
    return digest_of_file(file)
