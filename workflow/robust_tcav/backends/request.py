"""What a study asks of a model, and its answer in the model's own terms."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, PrivateAttr

from robust_tcav.backends.hub_files import note_in_cache
from robust_tcav.backends.identity import ModelFiles
from robust_tcav.backends.info import ModelInfo
from robust_tcav.backends.loaded import LoadedModel
from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.core.checksums import verify_checksum, write_with_checksum
from robust_tcav.core.files import digest_of, read_json
from robust_tcav.core.messages import StudyError, ongoing

OTHER_WEIGHTS = (
    "it now has other weights than at the start of the run. Run the same command again. If it gets new weights each "
    "time it is built, load them from a file or seed them."
)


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
    revision: str | None = None  # this and the next two are those of the model's fingerprint
    weights_sha256: str | None = None
    behaviour: str | None = None  # a digest of its logits
    info_file: Path
    stores: Path
    layers: list[str] | None = None
    labels: dict[str, int | str] = {}  # by class
    class_names: list[str] | None = None
    _loaded: LoadedModel | None = PrivateAttr(None)

    def load(self) -> LoadedModel:
        """Load the model, once, and renew its description on disk."""
        if self._loaded is None:
            ongoing(f"loading {self.name}")
            try:
                with self.files.unchanged():
                    loaded = LoadedModel(self.spec.model_copy(update={"revision": self.revision}), self.identity)
                if self.weights_sha256 not in (None, loaded.info.weights_sha256):
                    raise StudyError(OTHER_WEIGHTS)
            except StudyError as error:
                raise StudyError(f"models.{self.name}: {error}") from error
            if self.spec.repository and self.revision:
                note_in_cache(self.spec.repository, self.spec.asked_revision, self.revision)
            loaded.info.key = self._store_key(loaded)
            write_with_checksum(self.info_file, loaded.info)
            self._loaded = loaded
        return self._loaded

    def _store_key(self, loaded: LoadedModel) -> str:
        """The weights and the files do not say all of a model that runs code, or that a repository describes."""
        snapshot = loaded.network.defaults.snapshot
        if not (self.behaviour or snapshot):
            return loaded.info.key
        key = digest_of([loaded.info.key, self.behaviour, snapshot and snapshot.digest_of_descriptions()])[:24]
        with suppress(OSError):  # where an earlier release stored this model, its folder moves here
            (self.stores / loaded.info.key).rename(self.stores / key)
        return key

    @property
    def has_info(self) -> bool:
        return verify_checksum(self.info_file)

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
