"""The keys of a study that say which network to load and how to feed it."""

import re
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, ValidationInfo, field_validator, model_validator

from robust_tcav.backends.hub_files import HUB
from robust_tcav.backends.input_record import read_record
from robust_tcav.core.messages import StudyError, counted, listed, suggest
from robust_tcav.core.settings import Section, as_list, beside_study
from robust_tcav.images.further_inputs import FurtherInputs

APPLICATIONS, TIMM, TORCHVISION = "keras.applications.", "timm:", "torchvision.models."
KERAS_SUFFIXES = (".keras", ".h5", ".hdf5", ".json")
SAVED_MODEL = "saved_model.pb"
TORCH_SUFFIXES = (".pt", ".pt2", ".pth", ".ckpt", ".safetensors", ".bin", ".pkl", ".pth.tar", ".pt.tar")
OTHER_SUFFIXES = (".onnx", ".tflite", ".pb")
SOURCES = (
    "A source is file.py:function, hf://owner/name, a .keras, .h5, .json or .pt2 file, a SavedModel, "
    "keras.applications.NAME, timm:NAME or torchvision.models.NAME."
)
NO_HEAD = "has no trained classifier head, and TCAV needs a class to test. Choose a classifier, or give your weights."
Side = Annotated[int, Field(ge=1, le=10_000)]


def split_function(reference: str) -> tuple[Path, str] | None:
    """The file and the name in `file.py:function`, or None for anything else."""
    file, _, name = reference.rpartition(":")
    return (Path(file), name) if file.endswith(".py") else None


def is_torch_file(source: str | None) -> bool:
    return (source or "").lower().endswith(TORCH_SUFFIXES)


def _has_preprocessor(source: str | None) -> bool:
    """Whether it is the file of a KerasHub classifier that scales its pixels itself."""
    with suppress(OSError, KeyError, zipfile.BadZipFile), zipfile.ZipFile(source or "") as archive:
        return b'"image_converter": {' in archive.read("config.json")
    return False


class Normalization(Section):
    """Of pixels from 0 to 1, as in torchvision's Normalize."""

    mean: Annotated[list[float], BeforeValidator(as_list)]
    std: Annotated[list[Annotated[float, Field(gt=0)]], BeforeValidator(as_list)]

    @model_validator(mode="after")
    def _check_values(self) -> Self:
        if len({len(self.mean), len(self.std)} - {1}) > 1 or not (self.mean and self.std):
            raise ValueError("mean and std each take one number, or one for each channel.")
        if max(*self.mean, *self.std) > 1:
            raise ValueError("mean and std are for pixels from 0 to 1. Divide them by 255.")
        return self


# Messages leave out a tag that ends in a bracket.
Preprocess = Annotated[
    Annotated[str, Tag("[name]")] | Annotated[Normalization, Tag("[numbers]")],
    Discriminator(lambda value: "[name]" if isinstance(value, str) else "[numbers]"),
]


class NetworkSpec(Section):
    source: str | None = None
    framework: Literal["keras", "torch"] | None = None
    revision: str | None = None
    weights: str | None = None
    weights_key: str | None = None
    pixels: Annotated[list[float], BeforeValidator(as_list)] | None = None
    preprocess: Preprocess | None = None
    resize: Literal["crop", "stretch", "pad"] | None = None
    interpolation: Literal["nearest", "bilinear", "bicubic", "lanczos", "lanczos5"] | None = None
    antialias: bool | None = None
    size: Annotated[list[Side], Field(min_length=1, max_length=3), BeforeValidator(as_list)] | None = None
    value_range: tuple[float, float] | None = None
    orientation: str | None = None
    inputs: FurtherInputs = Field(default_factory=dict)
    output: str | None = None
    head: Literal["softmax", "sigmoid", "regression"] | None = None
    prompts: Annotated[list[str], Field(max_length=100_000), BeforeValidator(as_list)] | None = None
    trusted: bool = False
    device: str = "auto"
    tf32: bool = False

    @field_validator("framework", mode="before")
    @classmethod
    def _usual_name(cls, name: Any) -> Any:
        return {"pytorch": "torch", "tensorflow": "keras"}.get(str(name).lower(), name and str(name).lower())

    @field_validator("interpolation", mode="before")
    @classmethod
    def _pillows_name(cls, name: Any) -> Any:
        return "lanczos" if name == "lanczos3" else name

    @field_validator("orientation")
    @classmethod
    def _check_orientation(cls, code: str | None) -> str | None:
        if code is not None and sorted(code.upper().translate(str.maketrans("LPI", "RAS"))) != sorted("RAS"):
            raise ValueError(f"give one letter each of R or L, A or P, and S or I, such as RAS or LPS, not '{code}'.")
        return code and code.upper()

    @field_validator("device", mode="before")
    @classmethod
    def _check_device(cls, device: Any) -> str:
        if not re.fullmatch(r"auto|cpu|cuda(:\d{1,3})?", name := str(device).lower()):
            raise ValueError(f"give auto, cpu, cuda or cuda:N, not '{device}'.")
        return name

    @field_validator("source", "preprocess", "weights")
    @classmethod
    def _locate(cls, reference: Any, info: ValidationInfo) -> Any:
        if not isinstance(reference, str) or "://" in reference or reference.startswith(TIMM):
            return reference
        if function := split_function(reference):
            return f"{beside_study(function[0], info)}:{function[1]}"
        if reference.endswith(".py"):
            raise ValueError(f"name the function too, as in {reference}:build.")
        is_path = "/" in reference or reference.lower().endswith(KERAS_SUFFIXES + TORCH_SUFFIXES + OTHER_SUFFIXES)
        is_path |= (path := beside_study(reference, info)).exists() and (info.field_name == "source" or path.is_file())
        return str(path.parent if path.name == SAVED_MODEL else path) if is_path else reference

    @model_validator(mode="after")
    def _check_scaling(self) -> Self:
        if self.pixels and self.preprocess:
            raise ValueError("give pixels or preprocess, not both.")
        if self.pixels is not None and not (len(self.pixels) == 2 and self.pixels[0] < self.pixels[1]):
            raise ValueError("pixels is [lowest, highest], such as [0, 1] or [-1, 1].")
        if self.value_range and self.value_range[0] >= self.value_range[1]:
            raise ValueError("value_range is [black, white], such as [-1000, 400].")
        return self

    @model_validator(mode="after")
    def _check_weights(self) -> Self:
        if self.weights_key is not None and not self.weights_file:
            raise ValueError("weights_key names a part of a checkpoint. Give that file as weights.")
        if self.weights and not self.weights_file and not (self.source or "").startswith(TORCHVISION):
            if self.weights != "random":
                raise ValueError("weights is the path of a file of weights, or random. Leave it out for the default.")
            if not (self.source or "").startswith((APPLICATIONS, TIMM)):
                raise ValueError("weights: random is for keras.applications, timm and torchvision models.")
        return self

    @model_validator(mode="after")
    def _check_revision(self) -> Self:
        if self.revision and not (self.source or "").startswith((HUB, TIMM)):
            raise ValueError("revision is for a source that starts with hf:// or timm:. Remove it.")
        return self

    @property
    def repository(self) -> str | None:
        """On Hugging Face, where the source names one in full."""
        found = re.fullmatch(r"(?:hf://|timm:\s*(?:hf[-_]hub:)?)([^:@]+/[^:@]+)(@.*)?", self.source or "")
        return found[1] if found else None

    @property
    def asked_revision(self) -> str | None:
        """It may also follow the repository's name."""
        return self.revision or (self.repository and (self.source or "").partition("@")[2]) or None

    @property
    def is_known_only_by_loading(self) -> bool:
        """Loading it runs the user's code, or downloads what only a library can name."""
        runs_code = self.trusted or any(file.suffix == ".py" for file in self.local_files().values())
        source = self.source or ""
        is_download = "://" in source or (source.startswith(TIMM) and not self.weights)
        return runs_code or (is_download and not self.repository)

    @property
    def is_own(self) -> bool:
        """A function, or a file of one model, tells nothing of the model's input."""
        source = self.source or ""
        is_file = Path(source).is_absolute() and source.lower().endswith(KERAS_SUFFIXES + TORCH_SUFFIXES)
        return bool(is_file or split_function(source) or Path(source, SAVED_MODEL).is_file())

    @property
    def may_be_zero_shot(self) -> bool:
        """Without `prompts`, weights for a repository of two towers are those of a classifier on its image tower."""
        return bool(self.prompts) or not self.weights_file

    @property
    def lacks_scaling(self) -> bool:
        return self.is_own and not (
            self.pixels or self.preprocess or read_record(self.source) or _has_preprocessor(self.source)
        )

    def sides(self, rank: int) -> tuple[int, ...]:
        """`size`, where one number stands for so many equal ones."""
        return tuple(self.size * (rank if len(self.size) == 1 else 1) if self.size else ())

    def check_inputs(self, model_inputs: Sequence[str], needed: Sequence[str]) -> str:
        """Of a model with these inputs, the name of the one that takes the image."""
        for name in (name for name in self.inputs if name not in model_inputs):
            raise StudyError(f"inputs: the model has no input '{name}'. {suggest(name, model_inputs)}")
        if len(left := [name for name in needed if name not in self.inputs]) != 1:
            raise StudyError(
                f"the model has the inputs {listed(needed)}. Give all but the image under inputs, each as a number or "
                f"a table's column, as in inputs: {{{needed[-1]}: 50}}."
            )
        return left[0]

    @property
    def named_preprocess(self) -> str | None:
        """That of a Keras application."""
        return self.preprocess if isinstance(self.preprocess, str) and not split_function(self.preprocess) else None

    @property
    def weights_file(self) -> Path | None:
        return self.local_files().get("weights")

    def gpu_among(self, count: int, framework: str) -> int | None:
        """The number of the GPU to use, where the framework finds so many."""
        if self.device == "cpu" or (self.device == "auto" and not count):
            return None
        if (number := int(self.device.partition(":")[2] or 0)) >= count:
            found = f"only {counted(count, 'GPU')}, numbered from 0" if count else "no GPU"
            raise StudyError(f"device is {self.device}, but {framework} finds {found}. Give device: auto or cpu.")
        return number

    def local_files(self) -> dict[str, Path]:
        """The user's own files, or preset folders, that the network's results depend on, by key."""
        references = {
            key: text for key in ("source", "weights", "preprocess") if type(text := getattr(self, key)) is str
        }
        paths = {key: (split_function(text) or (Path(text),))[0] for key, text in references.items()}
        return {key: path for key, path in paths.items() if path.is_absolute()}
