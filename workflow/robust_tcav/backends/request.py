"""What a study asks of a model, and its answer in the model's own terms."""

from pathlib import Path

from pydantic import BaseModel, PrivateAttr

from robust_tcav.backends.info import ModelInfo
from robust_tcav.backends.loaded import LoadedModel
from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.core.files import is_whole, read_json, write_json
from robust_tcav.core.messages import StudyError, ongoing


class ResolvedModel(BaseModel):
    info: ModelInfo
    layers: list[str]
    labels: dict[str, int]  # by class
    class_names: list[str] | None


class ModelRequest(BaseModel):
    name: str
    spec: NetworkSpec
    identity: str  # a digest of the spec, with each file standing for its content
    info_file: Path
    layers: list[str] | None = None
    labels: dict[str, int | str] = {}  # by class
    class_names: list[str] | None = None
    _loaded: LoadedModel | None = PrivateAttr(None)

    def load(self) -> LoadedModel:
        """Load the model, once, and renew its description on disk."""
        if self._loaded is None:
            ongoing(f"loading {self.name}")
            try:
                self._loaded = LoadedModel(self.spec, self.identity)
            except StudyError as error:
                raise StudyError(f"models.{self.name}: {error}") from error
            write_json(self.info_file, self._loaded.info)
        return self._loaded

    @property
    def has_info(self) -> bool:
        return is_whole(self.info_file)

    def info(self) -> ModelInfo:
        if not self.has_info:
            self.load()
        return ModelInfo.model_validate(read_json(self.info_file))

    def resolve(self) -> ResolvedModel:
        info = self.info()
        return ResolvedModel(
            info=info,
            layers=info.choose_layers(self.layers, f"models.{self.name}.layers"),
            labels={name: self.label_of(name, info) for name in self.labels},
            class_names=self._names(info),
        )

    def label_of(self, name: str, info: ModelInfo) -> int:
        return info.find_label(self.labels[name], self._names(info), f"classes.{name}, for model {self.name}")

    def _names(self, info: ModelInfo) -> list[str] | None:
        return info.names_of_classes(self.class_names, f"models.{self.name}.labels")
