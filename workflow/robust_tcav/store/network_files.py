"""Where a job that runs the network after the extraction finds the model and its images."""

from functools import cached_property
from pathlib import Path

from pydantic import BaseModel

from robust_tcav.backends.loaded import LoadedModel
from robust_tcav.backends.request import ModelRequest
from robust_tcav.core.files import read_json
from robust_tcav.core.messages import StudyError
from robust_tcav.images.image import ImageCollection
from robust_tcav.store.required_rows import Manifest


class NetworkFiles(BaseModel):
    request: ModelRequest
    manifest_file: Path

    def load(self, key: str) -> LoadedModel:
        """`key` is that of the model whose activations are in the store."""
        if (loaded := self.request.load()).info.key != key:
            raise StudyError(
                f"models.{self.request.name}: its source now gives other weights than those in the store. "
                "Delete extractions/ in the data folder, and run the same command again."
            )
        return loaded

    @cached_property
    def manifest(self) -> Manifest:
        return Manifest.model_validate(read_json(self.manifest_file))

    @cached_property
    def images(self) -> ImageCollection:
        return self.manifest.selection.images()
