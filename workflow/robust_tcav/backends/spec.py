"""The keys of a study that say which network to load and how to feed it."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from robust_tcav.core.settings import Section, as_list, beside_study

APPLICATIONS = "keras.applications."
MODEL_SUFFIXES = (".keras", ".h5", ".hdf5")

OTHER_SUFFIXES = (".pt", ".pth", ".onnx", ".tflite", ".pb", ".safetensors", ".pkl")
UNKNOWN_SCALING = (
    "say how this model wants its pixels scaled, such as pixels: [0, 1], pixels: [0, 255] (which suits a Rescaling "
    "layer inside) or preprocess: resnet50. A wrong guess would give wrong scores silently."
)

Side = Annotated[int, Field(ge=1, le=10_000)]


def split_function(reference: str) -> tuple[Path, str] | None:
    """The file and the name in `file.py:function`, or None for anything else."""
    file, _, name = reference.rpartition(":")
    return (Path(file), name) if file.endswith(".py") else None


class NetworkSpec(Section):
    source: str | None = None
    weights: str | None = None
    pixels: Annotated[list[float], BeforeValidator(as_list)] | None = None
    preprocess: str | None = None
    resize: Literal["crop", "stretch", "pad"] | None = None
    size: Annotated[list[Side], Field(min_length=1, max_length=2), BeforeValidator(as_list)] | None = None
    output: str | None = None
    head: Literal["softmax", "sigmoid", "regression"] | None = None
    trusted: bool = False

    @field_validator("source", "preprocess", "weights")
    @classmethod
    def _locate(cls, reference: str | None, info: ValidationInfo) -> str | None:
        if reference is None or "://" in reference:
            return reference
        if function := split_function(reference):
            return f"{beside_study(function[0], info)}:{function[1]}"
        if reference.endswith(".py"):
            raise ValueError(f"name the function too, as in {reference}:build.")
        is_path = "/" in reference or reference.lower().endswith(MODEL_SUFFIXES + OTHER_SUFFIXES)
        is_path |= (path := beside_study(reference, info)).exists() and (info.field_name == "source" or path.is_file())
        return str(path) if is_path else reference

    @model_validator(mode="after")
    def _check_scaling(self) -> Self:
        if self.pixels and self.preprocess:
            raise ValueError("give pixels or preprocess, not both.")
        if self.pixels is not None and not (len(self.pixels) == 2 and self.pixels[0] < self.pixels[1]):
            raise ValueError("pixels is [lowest, highest], such as [0, 1] or [-1, 1].")
        return self

    @property
    def lacks_scaling(self) -> bool:
        """The user's own model never tells how its pixels are scaled."""
        source = self.source or ""
        is_own = split_function(source) or (Path(source).is_absolute() and source.lower().endswith(MODEL_SUFFIXES))
        return bool(is_own) and not (self.pixels or self.preprocess)

    def local_files(self) -> dict[str, Path]:
        """The user's own files, or preset folders, that the network's results depend on, by key."""
        references = {key: getattr(self, key) or "" for key in ("source", "weights", "preprocess")}
        paths = {key: (split_function(text) or (Path(text),))[0] for key, text in references.items()}
        return {key: path for key, path in paths.items() if path.is_absolute()}
