from pathlib import Path

from robust_tcav.images.folders import ImageSet
from robust_tcav.images.image import InputImage


def photo_set(prefix, strata, photos_each=1):
    """`strata` has a letter for each patient."""
    patients = {f"{prefix}{number}-{shot}": number for number in range(len(strata)) for shot in range(photos_each)}
    return ImageSet(
        folder=Path(),
        files={photo: photo for photo in patients},
        groups={photo: f"{prefix}{number}" for photo, number in patients.items() if photos_each > 1},
        strata={photo: strata[number] for photo, number in patients.items()},
    )


def decode(file, digest, framing, edit=None):
    return InputImage(file.name, digest, file, edit=edit).decoded(framing)
