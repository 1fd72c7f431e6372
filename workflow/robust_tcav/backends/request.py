"""What a study asks of a model, and its answer in the model's own terms."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, PrivateAttr

from robust_tcav.backends.hub_files import latest_revision
from robust_tcav.backends.identity import ModelFiles
from robust_tcav.backends.info import ModelInfo
from robust_tcav.backends.loaded import LoadedModel
from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.core.checksums import is_sound, write_sealed
from robust_tcav.core.files import read_json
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
    files: ModelFiles
    info_file: Path
    pin_file: Path  # the revision of a hub's model that this data folder first loaded, and keeps to
    layers: list[str] | None = None
    labels: dict[str, int | str] = {}  # by class
    class_names: list[str] | None = None
    _loaded: LoadedModel | None = PrivateAttr(None)

    def load(self) -> LoadedModel:
        """Load the model, once, and renew its description on disk."""
        if self._loaded is None:
            ongoing(f"loading {self.name}")
            pinned = read_json(self.pin_file) if is_sound(self.pin_file) else self._described_revision()
            try:
                with self.files.unchanged():
                    loaded = LoadedModel(self.spec.model_copy(update={"revision": pinned}), self.identity)
            except StudyError as error:
                raise StudyError(f"models.{self.name}: {error}") from error
            if loaded.info.revision:
                write_sealed(self.pin_file, loaded.info.revision)
            write_sealed(self.info_file, loaded.info)
            self._loaded = loaded
        return self._loaded

    def _described_revision(self) -> str | None:
        return (self.info().revision if self.has_info else None) or self.spec.revision

    def revision_warnings(self) -> Iterator[str]:
        """This asks the hub, which a run does only when it first loads the model."""
        repository, own = self.spec.repository, self.info().revision
        if repository and own and not self.spec.revision and (latest := latest_revision(repository)) not in (None, own):
            yield f"{self.name} stays at the revision {own}. For the hub's newer one, give revision: {latest}."

    @property
    def has_info(self) -> bool:
        return is_sound(self.info_file)

    def info(self) -> ModelInfo:
        if self._loaded or not self.has_info:
            return self.load().info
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
