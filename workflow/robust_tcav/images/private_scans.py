"""Keeping scans out of a report: a patient's name is often burned into their pixels."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from robust_tcav.images.array_files import is_dicom
from robust_tcav.images.dicom import is_free_of_text

SIDE = 112


@cache
def may_show_text(path: Path) -> bool:
    """Whether it is a DICOM file that does not rule that out."""
    return is_dicom(path) and not is_free_of_text(path)


def stand_in() -> NDArray[np.uint8]:
    image = Image.new("RGB", (SIDE, SIDE), "#ccc")
    ImageDraw.Draw(image).text((SIDE / 2, SIDE / 2), "scan withheld", "#333", anchor="mm", font_size=14)
    return np.asarray(image)


def stand_in_for_picture(is_map: bool) -> NDArray[Any]:
    """For what is made from a scan. Text can be read in a map of gradients too."""
    return np.zeros((1, 1), np.float32) if is_map else stand_in()
