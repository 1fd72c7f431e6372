"""The HDF5 file of one concept's CAVs, or of one group of controls."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from robust_tcav.cavs.fitting import Cavs, Contrast
from robust_tcav.core.files import staged
from robust_tcav.store.packs import open_hdf5


def save_contrasts(path: Path, contrasts: Iterable[Contrast]) -> None:
    with staged(path) as scratch, open_hdf5(scratch, "w") as file:
        for number, contrast in enumerate(contrasts):
            group = file.create_group(str(number))
            group.attrs.update({key: getattr(contrast, key) for key in ("layer", "negative_size", "negative_set")})
            group["concept"] = np.array(contrast.concept, dtype="S64")
            group["negatives"] = np.array(contrast.negatives, dtype="S64")
            methods = group.create_group("methods", track_order=True)
            for method, cavs in contrast.cavs.items():
                for field, values in vars(cavs).items():
                    if values is not None:
                        methods[f"{method}/{field}"] = values


def load_contrasts(path: Path, layer: str) -> Iterator[Contrast]:
    with open_hdf5(path) as file:
        for number in range(len(file)):
            group = file[str(number)]
            if group.attrs["layer"] == layer:
                size = int(group.attrs["negative_size"])
                index = int(group.attrs["negative_set"])
                concept, negatives = (list(group[side].asstr()[:]) for side in ("concept", "negatives"))
                cavs = {
                    name: Cavs(**{key: arrays[key][:] for key in arrays}) for name, arrays in group["methods"].items()
                }
                yield Contrast(layer, size, index, concept, negatives, cavs)
