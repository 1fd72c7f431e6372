"""A made-up clinic's records, in which rulers lie mostly beside melanomas."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from PIL import Image
from pydantic import Field, model_validator

from robust_tcav.core.blocks import Pixels
from robust_tcav.core.settings import Seed
from robust_tcav.demos.base import Demo
from robust_tcav.demos.clinic.lesions import choose_lesion, draw_lesion
from robust_tcav.images.settings import PhotoGenerator

TABLE, FILE = "labels.csv", "photos/{id}.png"
RULER_WITH_CLASS = 0.8
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday")


def draw_records(patients: int, photos_each: int, seed: int) -> Iterator[tuple[dict[str, str | int], Pixels]]:
    """Each image with its row. A patient has one lesion, and the weekday of the visit leaves no trace in it."""
    rng = np.random.default_rng([seed, patients])  # not the numbers that a network is trained on
    for patient in range(patients):
        lesion = choose_lesion(rng.random() < 0.5, RULER_WITH_CLASS, rng)
        row: dict[str, str | int] = {
            "patient": f"P{patient:05}",
            "diagnosis": "melanoma" if lesion.is_melanoma else "benign",
            **{sign: int(getattr(lesion, sign)) for sign in ("mottled", "veil", "ruler")},
            "weekday": WEEKDAYS[rng.integers(len(WEEKDAYS))],
        }
        for number, pixels in enumerate(draw_lesion(lesion, photos_each, rng), patient * photos_each):
            yield {"id": f"{number:07}", **row}, pixels


class Clinic(PhotoGenerator):
    """Generated images of skin lesions, with their table."""

    table: ClassVar = (TABLE, FILE)
    seconds: ClassVar = 900

    patients: Annotated[int, Field(ge=10, le=100_000)] = 1500
    photos_each: Annotated[int, Field(ge=1, le=100)] = 2
    seed: Seed | None = None

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if self.patients * self.photos_each > 1_000_000:
            raise ValueError("a clinic has at most a million images. Lower patients or photos_each.")
        return self

    def arguments(self, count: int | None, seed: int, study_seed: int) -> dict[str, Any]:
        return self.model_dump() | {"seed": study_seed if self.seed is None else self.seed}

    @staticmethod
    def draw(folder: Path, patients: int, photos_each: int, seed: int) -> None:
        import pandas as pd

        rows = []
        (folder / FILE).parent.mkdir()
        for row, pixels in draw_records(patients, photos_each, seed):
            Image.fromarray(pixels).save(folder / FILE.format_map(row))
            rows.append(row)
        pd.DataFrame(rows).to_csv(folder / TABLE, index=False)


DEMO = Demo("clinic", Clinic)
