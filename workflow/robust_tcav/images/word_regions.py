"""Words as a concept: the crops of some images that an image-text model, the describer, took them for.

The crops are samples of the concept and not its outline. A rock wall goes on beyond them, so they cannot be covered.
"""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from robust_tcav.core.files import digest_of
from robust_tcav.core.messages import StudyError
from robust_tcav.core.settings import read_text
from robust_tcav.images.decoding import opaque
from robust_tcav.images.masks import as_text, box_mask
from robust_tcav.images.regions import Region
from robust_tcav.images.stamps import Share

FOLDER = "words"  # within a report


class BoxCrop(BaseModel):
    model_config = ConfigDict(frozen=True)

    photo: str
    box: tuple[Share, Share, Share, Share]  # left, top, right and bottom

    @field_validator("box")
    @classmethod
    def _require_area(cls, box: tuple[float, ...]) -> tuple[float, ...]:
        if box[0] >= box[2] or box[1] >= box[3]:
            raise ValueError("the box is empty")
        return box

    @property
    def digest(self) -> str:
        """It names the crop, as a file's SHA-256 names an image."""
        return digest_of(["crop", self])

    def of(self, picture: Image.Image, size: tuple[int, int]) -> Image.Image:
        left, top, right, bottom = np.multiply(self.box, 2 * picture.size).tolist()
        return opaque(picture).convert("RGB").resize(size, Image.Resampling.BICUBIC, (left, top, right, bottom))

    def of_values(self, values: NDArray[Any]) -> NDArray[Any]:
        """Of an array with its channels last, enlarged to the shape of that."""
        left, top, right, bottom = self.box
        height, width = values.shape[:2]
        rows = np.linspace(top * height, bottom * height, height, endpoint=False).astype(np.intp)
        columns = np.linspace(left * width, right * width, width, endpoint=False).astype(np.intp)
        return values[np.ix_(rows, columns)]


class WordRegions(BaseModel):
    """Users keep its file, so a change of these fields needs a new format version."""

    format_version: Literal[1] = 1
    words: str
    is_shown: bool  # if not, the crops are only the nearest
    crops: Annotated[list[BoxCrop], Field(min_length=1)]  # from the best down
    found_in: list[str]  # all the images that the describer saw. They test nothing.
    shown_in: dict[str, int]  # by image: how many of its crops show the words, if any does

    @property
    def file(self) -> str:
        """Named by its content, so that a later run never changes what a study refers to."""
        title = re.sub(r"\W+", "-", self.words).strip("-")[:40] or "words"
        return f"{FOLDER}/{title}-{digest_of(self)[:8]}.json"

    def regions(self) -> list[Region]:
        """One for each image, which holds all its crops. They are in the order of the images' digests."""
        regions = []
        for photo in sorted({crop.photo for crop in self.crops}):
            masks = [box_mask(crop.box) for crop in self.crops if crop.photo == photo]
            regions.append(Region(photo=photo, mask=as_text(np.any(masks, axis=0))))
        return regions


class FoundWords(BaseModel):
    """What the describer found in some images."""

    found_in: list[str]
    crops: dict[str, list[BoxCrop]]  # by word, from the best down
    absent: list[str]  # the words whose crops are only the nearest
    shown_in: dict[str, dict[str, int]]  # by word
    wins: dict[str, int]  # by word: the crops that no built-in word fits better

    def within(self, photos: Collection[str]) -> "FoundWords":
        kept = {words: [crop for crop in crops if crop.photo in photos] for words, crops in self.crops.items()}
        found_in = [photo for photo in self.found_in if photo in photos]
        crops = {words: of_words for words, of_words in kept.items() if of_words}
        return self.model_copy(update={"found_in": found_in, "crops": crops})

    def regions(self, words: str) -> WordRegions:
        is_shown = words not in self.absent
        return WordRegions(
            words=words,
            is_shown=is_shown,
            crops=self.crops[words],
            found_in=self.found_in,
            shown_in=self.shown_in[words],
        )


def read_word_regions(file: Path, place: str) -> WordRegions:
    try:
        return WordRegions.model_validate_json(read_text(file))
    except StudyError as error:
        raise StudyError(f"{place}.regions: {error}") from None
    except ValidationError:
        raise StudyError(
            f"{place}.regions: {file} does not hold the regions of any words, or is from a newer release. Give a file "
            f"from a report's folder {FOLDER}/."
        ) from None
