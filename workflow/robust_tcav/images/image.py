"""One image, in a file or in memory, and the images of one model. An edit is made whenever its image is decoded."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from robust_tcav.core.messages import StudyError
from robust_tcav.images.array_files import ARRAY_SUFFIXES
from robust_tcav.images.arrays import Cells, as_pixels, fitted, with_cells, with_channels_last
from robust_tcav.images.covering import covered, grown
from robust_tcav.images.decoding import as_image, framed_as_it_is, read_image, read_values, require_pictures, size_of
from robust_tcav.images.editing import Addition, added_to_picture, added_to_values
from robust_tcav.images.filters import Filter
from robust_tcav.images.framing import Framing
from robust_tcav.images.masks import coverage, from_text
from robust_tcav.images.private_scans import may_show_text, stand_in
from robust_tcav.images.regions import Cover
from robust_tcav.images.spilling import Spilled
from robust_tcav.images.word_regions import BoxCrop

WHOLLY = 0.99  # of a pixel


@dataclass(frozen=True)
class InputImage:
    name: str | int  # its file, or its place among those given
    digest: str  # of its content and its cells, without any edit
    content: Path | NDArray[Any] | Spilled
    cells: Cells = field(default_factory=dict)  # for the model's further inputs
    edit: Addition | Cover | BoxCrop | None = None
    donor: "InputImage | None" = None  # of a cover
    is_image: bool = False  # it was given as Pillow's
    levels: NDArray[Any] | None = None  # that image's own, where it has more than 8 bits

    @property
    def file(self) -> Path | None:
        return self.content if isinstance(self.content, Path) else None

    @property
    def array(self) -> NDArray[Any]:
        """Of one that is not a file. A streamed image is read again each time."""
        assert not isinstance(self.content, Path)
        return self.content.file.read(self.content.start) if isinstance(self.content, Spilled) else self.content

    @property
    def size(self) -> tuple[int, int]:
        """Its width and height."""
        if self.file:
            return size_of(self.file, self.digest)
        return np.atleast_3d(self.array).shape[1::-1]

    @property
    def has_known_scale(self) -> bool:
        """An image or a scan runs from 0 to 255, however dark it is."""
        return not self.file.name.lower().endswith(ARRAY_SUFFIXES) if self.file else self.is_image

    @property
    def may_show_text(self) -> bool:
        return bool(self.file and may_show_text(self.file))

    def pixels(self, framing: Framing) -> NDArray[Any]:
        """What the model's scaling gets, with its further inputs."""
        return with_cells(self.decoded(framing), framing, self.cells, self._title)

    def decoded(self, framing: Framing) -> NDArray[Any]:
        """In the framing's shape, and from 0 to 255 unless it is an array that goes to the model as it is."""
        if isinstance(self.edit, Cover):
            return self._covered(self.edit, framing)
        can_be_cropped = isinstance(self.edit, BoxCrop) and framing.rank == 2
        if self.edit and not (can_be_cropped or (framing.is_picture and framing.has_scaling)):
            raise StudyError(
                f"{self._title} is not a picture from 0 to 255, so it cannot be edited or cropped. Give pairs instead."
            )
        if isinstance(self.edit, Filter) and self.edit.is_built_in:
            if not (self.file or framing.value_range):
                self._require_levels(self.array, "edited")
            return self.edit.on_pixels(self._framed(framing), self.digest)
        return self._framed(framing)

    def _covered(self, cover: Cover, framing: Framing) -> NDArray[Any]:
        if framing.rank != 2:
            raise StudyError(f"{self._title} has no height and width, so it has no regions. Give pairs instead.")
        grid = framing.height, framing.width
        size = self.size
        hidden = coverage(from_text(cover.mask), framing, size, grid) > 0
        if size != grid[::-1]:  # resizing smears the cue a little
            hidden = grown(hidden, 1)
        usable = coverage(cover.usable, framing, self.donor.size if self.donor else size, grid) > WHOLLY
        pixels = self._framed(framing)
        if self.donor:
            return covered(pixels, hidden, self.donor.decoded(framing), usable)
        return covered(pixels, hidden, pixels, usable & ~hidden)

    @property
    def _early_edit(self) -> Addition | BoxCrop | None:
        """One that is made at the image's own size."""
        is_late = isinstance(self.edit, Filter) and self.edit.is_built_in
        return None if isinstance(self.edit, Cover) or is_late else self.edit

    def _framed(self, framing: Framing) -> NDArray[Any]:
        if (values := self._as_array(framing)) is not None:
            if addition := self._early_edit:
                values = added_to_values(values, self.digest, self._title, addition, framing)
            return fitted(values, framing, self._title)
        require_pictures(framing, self._title)
        if not self.file:
            pixels = self.array
            if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4):
                raise StudyError(
                    f"{self._title} has the shape {pixels.shape}. Give images × height × width × channels, with "
                    "the channels last."
                )
            if pixels.shape == framing.shape and not self._early_edit:
                return pixels
        return framed_as_it_is(self.picture(f"resized to {framing.shape}"), framing)

    def values(self, framing: Framing) -> NDArray[Any]:
        """Of an array or a scan, at its own size."""
        values = self._as_array(framing)
        return self.array if values is None else values

    def picture(self, purpose: str = "shown") -> Image.Image:
        """At its own size, with any stamp. An error says that it cannot be used for this `purpose`."""
        if addition := self._early_edit:
            return added_to_picture(self._unedited("edited"), self.digest, str(self.file or self.name), addition)
        return self._unedited(purpose)

    def displayed(self, shows_scans: bool) -> Image.Image:
        if self.may_show_text and not shows_scans:
            return Image.fromarray(stand_in())
        return self.picture() if self.file else as_image(self.array)

    @property
    def _title(self) -> str:
        return str(self.file or f"Image {self.name}")

    def _as_array(self, framing: Framing) -> NDArray[Any] | None:
        """None for an image. For a model of pictures, that is what an array in memory is taken for."""
        if self.file:
            return read_values(self.file, self.digest, framing)
        if (framing.is_picture and not framing.value_range) or (self.is_image and self.levels is None):
            return None
        values = self.array if self.levels is None else self.levels
        return with_channels_last(as_pixels(values, framing, self._title), framing, self._title)

    def _unedited(self, purpose: str) -> Image.Image:
        if self.file:
            return read_image(self.file, self.digest)
        self._require_levels(pixels := self.array, purpose)
        return as_image(pixels.round().astype(np.uint8))

    def _require_levels(self, pixels: NDArray[Any], purpose: str) -> None:
        if not 0 <= pixels.min() <= pixels.max() <= 255 or pixels.max() <= 1 < pixels.itemsize:
            raise StudyError(
                f"Image {self.name} has the shape {pixels.shape}, and only pixels from 0 to 255 can be {purpose}."
            )


class ImageCollection(dict[str, InputImage]):
    """By the digest that names an image in the store. Adding an edited copy returns its digest."""

    def pixels(self, digest: str, framing: Framing) -> NDArray[Any]:
        return self[digest].pixels(framing)

    def size_of(self, digest: str) -> tuple[int, int]:
        return self[digest].size

    def add_edited(self, original: str, addition: Addition) -> str:
        digest = addition.digest_on(original)
        self[digest] = replace(self[original], edit=addition)
        return digest

    def add_covered(self, cover: Cover) -> str:
        digest = cover.digest
        self[digest] = replace(self[cover.photo], edit=cover, donor=self[cover.donor] if cover.donor else None)
        return digest
