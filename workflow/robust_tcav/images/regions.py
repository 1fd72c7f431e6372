"""A region says where a concept is in one image. A cover replaces it, and so gives that image without the concept."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from pydantic import BaseModel, ConfigDict

from robust_tcav.core.files import digest_of
from robust_tcav.images.covering import grown, shift_into
from robust_tcav.images.masks import Mask, MaskText, as_text, from_text

LARGEST_COVERED = 0.25  # of an image: beside a larger region, there is no room for a cover and its control
APART = 6  # cells of a mask, between a region and its control


class Region(BaseModel):
    model_config = ConfigDict(frozen=True)

    photo: str
    mask: MaskText
    source: MaskText | None = None  # the part that a cover may copy; by default, all the rest

    @property
    def area(self) -> float:
        """As a share of the image."""
        return float(from_text(self.mask).mean())

    def cover(self) -> "Cover":
        """With another part of the same image."""
        return Cover(photo=self.photo, mask=self.mask, source=self.source)


def usual_area(regions: Iterable[Region]) -> float:
    return float(np.median([region.area for region in regions]))


class Cover(Region):
    """It fills the mask with the nearest part of the source, which lies in the donor if there is one."""

    donor: str | None = None

    @property
    def digest(self) -> str:
        """It names the covered image, as a file's SHA-256 names any other."""
        return digest_of(["cover", self])

    @property
    def usable(self) -> Mask:
        return _usable(self.mask, self.source)

    def elsewhere(self, mirror: int | None = None) -> "Cover":
        """The same damage at another place: in what this cover copies, or mirrored on this axis if that is free."""
        mask, source = _elsewhere(self.mask, self.source, mirror)
        return Cover(photo=self.photo, mask=mask, source=source)

    def again(self) -> "Cover":
        """Of the same region, with another part of the image."""
        return Cover(photo=self.photo, mask=self.mask, source=as_text(self.usable & ~_copied(self.mask, self.source)))


def _usable(mask: str, source: str | None) -> Mask:
    return from_text(source) if source else ~from_text(mask)


@lru_cache(maxsize=4096)  # each class and model asks again, and many images have the same mask
def _elsewhere(mask: str, source: str | None, mirror: int | None) -> tuple[str, str]:
    cue = from_text(mask)
    if mirror is not None and (np.flip(cue, mirror) & grown(cue, APART)).any():
        return _elsewhere(mask, source, None)
    place = _copied(mask, source) if mirror is None else np.flip(cue, mirror)
    return as_text(place), as_text(~cue & ~place)


def _copied(mask: str, source: str | None) -> Mask:
    """The part of the image that a cover is filled from."""
    cue = from_text(mask)
    is_apart = ~grown(cue, APART)
    down, right = shift_into(cue, _usable(mask, source) & is_apart)
    copied: Mask = np.roll(cue, (-down, -right), (0, 1)) & is_apart
    return copied
