"""The keys that the experiments' rows share. The fields of a row's type are its table's columns, in order."""

from typing import Any, TypeAlias, TypedDict

from numpy.typing import NDArray

Picture: TypeAlias = NDArray[Any]  # pixels, or a map. In the table, it becomes the path of a file.

OfClass = TypedDict("OfClass", {"class": str})  # a keyword cannot name a field


class InSet(TypedDict):
    set: str  # of the images that an inspection looks at


class CavKeys(TypedDict):
    concept: str
    layer: str
    method: str


class SeriesKeys(OfClass, CavKeys):
    """All the runs of one class and one CAV, at one size of the negative sets."""

    negative_size: int


class OfImage(TypedDict):
    sha256: str


def of_class(name: str) -> OfClass:
    return {"class": name}


def columns_of(row: type) -> list[str]:
    """With the two that are filled in later: the model's name, and that of an image's file."""
    columns = ["model", *row.__annotations__]
    if "sha256" in columns:
        columns.insert(columns.index("sha256"), "file")
    return columns
