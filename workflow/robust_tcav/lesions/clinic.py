"""A made-up clinic's records, in which rulers lie mostly beside melanomas."""

from collections.abc import Iterator

import numpy as np

from robust_tcav.lesions.pictures import Pixels, choose_lesion, draw_lesion

TABLE, FILE = "labels.csv", "photos/{id}.png"
RULER_WITH_CLASS = 0.8
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday")


def draw_records(patients: int, photos_each: int, seed: int) -> Iterator[tuple[dict[str, str | int], Pixels]]:
    """Each photo with its row. A patient has one lesion, and the weekday of the visit leaves no trace in it."""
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
