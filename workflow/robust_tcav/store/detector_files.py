"""The HDF5 files of the negatives' statistics and of a concept's detectors. Each holds one dataclass by layer."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from robust_tcav.core.files import staged
from robust_tcav.store.packs import open_hdf5

Kind = TypeVar("Kind")


def save_by_layer(path: Path, by_layer: Iterable[tuple[str, Any]]) -> None:
    with staged(path) as scratch, open_hdf5(scratch, "w") as file:
        for number, (layer, record) in enumerate(by_layer):
            group = file.create_group(str(number))
            group.attrs["layer"] = layer
            group.update(vars(record))


def load_at_layer(kind: type[Kind], path: Path, layer: str) -> Kind:
    with open_hdf5(path) as file:
        [group] = [group for group in file.values() if group.attrs["layer"] == layer]
        return kind(**{field: values[()] for field, values in group.items()})
