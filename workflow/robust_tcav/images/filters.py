"""An `edit`: a cue that a function puts on any image, such as blur."""

import hashlib
import io
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from pydantic import BaseModel, ConfigDict, Field

from robust_tcav.core.blocks import Pixels, Values
from robust_tcav.core.files import digest_of, digest_of_file
from robust_tcav.core.messages import StudyError, cause_of
from robust_tcav.core.own_code import load_function
from robust_tcav.images.arrays import LUMA
from robust_tcav.images.covering import like

BLUR, NOISE, JPEG_QUALITY, DARK = 1 / 100, 10, 15, 0.6  # a share of the width, levels of 255, of 100, and a factor


def _blurred(values: Values, rng: np.random.Generator) -> Values:
    from scipy import ndimage

    spread = max(0.7, BLUR * values.shape[1])
    blurred: Values = ndimage.gaussian_filter(values, (spread, spread, 0))
    return blurred


def _compressed(values: Values, rng: np.random.Generator) -> Values:
    file = io.BytesIO()
    Image.fromarray(values.squeeze().round().clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=JPEG_QUALITY)
    return np.asarray(Image.open(file), np.float32).reshape(values.shape)


def _noisy(values: Values, rng: np.random.Generator) -> Values:
    noisy: Values = np.clip(values + NOISE * rng.standard_normal((*values.shape[:2], 1), np.float32), 0, 255)
    return noisy


def _grey(values: Values, rng: np.random.Generator) -> Values:
    return (values @ LUMA).repeat(3, axis=2) if values.shape[2] == 3 else values


def _dark(values: Values, rng: np.random.Generator) -> Values:
    return DARK * values


BUILT_IN = {"blur": _blurred, "jpeg": _compressed, "noise": _noisy, "grey": _grey, "dark": _dark}


class Filter(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str  # a built-in one, or file.py:function
    digest: str
    function: Any = Field(None, exclude=True, repr=False)  # one that was given in memory

    @property
    def is_built_in(self) -> bool:
        return self.name in BUILT_IN and not self.function

    def digest_on(self, photo: str) -> str:
        """It names the edited image, as a file's SHA-256 names any other."""
        return digest_of(["edit", self.digest, photo])

    def on_pixels(self, pixels: Pixels, photo: str) -> Pixels:
        """A built-in one acts after the resizing, which would otherwise undo it on a large image."""
        rng = np.random.default_rng(int(self.digest_on(photo), 16))
        return like(pixels, BUILT_IN[self.name](pixels.astype(np.float32), rng))

    def on_picture(self, picture: Image.Image, name: str) -> Image.Image:
        """The user's function gets the image at its own size."""
        function = self.function or _loaded(self.name, self.digest)
        try:
            return _result_of(function, picture)
        except Exception as error:
            raise StudyError(
                f"The edit {Path(self.name).name} fails on {name} ({cause_of(error)}). It gets a Pillow image in RGB, "
                "and must return such an image or a uint8 array."
            ) from error


def filter_named(name: str, place: str, seed: int) -> Filter:
    if name in BUILT_IN:
        return Filter(name=name, digest=digest_of([name, seed]))
    file = Path(name.rpartition(":")[0])
    if not file.is_file():
        raise StudyError(f"{place}.edit: there is no file at {file}. Correct the path.")
    source = [digest_of_file(file), name.rpartition(":")[2]]
    return Filter(name=name, digest=digest_of([source, _behaviour(load_function(name))]))


def filter_of(function: Callable[..., Any], place: str) -> Filter:
    return Filter(name=f"of {place}", digest=digest_of([place, _behaviour(function)]), function=function)


@cache
def _loaded(reference: str, digest: str) -> Any:
    return load_function(reference)


def _result_of(function: Callable[..., Any], picture: Image.Image) -> Image.Image:
    result = function(picture.copy())
    if result is None:
        raise TypeError("it returns nothing")
    return result if isinstance(result, Image.Image) else Image.fromarray(np.asarray(result))


def _behaviour(function: Callable[..., Any]) -> str | None:
    """What it makes of one image, unless that is random. This changes with the modules and files that it reads."""
    probe = Image.fromarray(np.random.default_rng(0).integers(256, size=(256, 256, 3), dtype=np.uint8))
    with suppress(Exception):  # for a real image to show
        first, second = (hashlib.sha256(_result_of(function, probe).tobytes()).hexdigest() for _ in range(2))
        return first if first == second else None
    return None
