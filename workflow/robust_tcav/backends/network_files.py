"""Where a job that runs the network after the extraction finds the model and its photos."""

from pydantic import BaseModel

from robust_tcav.backends.loaded import LoadedModel
from robust_tcav.backends.request import ModelRequest
from robust_tcav.core.blocks import Pixels
from robust_tcav.core.messages import StudyError
from robust_tcav.images.components import Cover, CoveredFile
from robust_tcav.images.decoding import network_pixels, size_of
from robust_tcav.images.framing import Framing
from robust_tcav.images.stamps import SourceFile, Stamp, StampedFile, original_of


class NetworkFiles(BaseModel):
    request: ModelRequest
    photos: dict[str, SourceFile]
    cells: dict[str, dict[str, float]] = {}  # by photo

    def load(self, key: str) -> LoadedModel:
        """`key` is that of the model whose activations are in the store."""
        if (loaded := self.request.load()).info.key != key:
            raise StudyError(
                f"models.{self.request.name}: its source now gives other weights than those in the store. "
                "Delete extractions/ in the data folder, and run the same command again."
            )
        return loaded

    def pixels(self, photo: str, framing: Framing) -> Pixels:
        return network_pixels(self.photos[photo], photo, framing, self.cells)

    def add_stamped(self, photo: str, stamp: Stamp) -> str:
        self.photos[digest := stamp.digest_on(photo)] = StampedFile(file=self.photos[photo], digest=photo, stamp=stamp)
        return digest

    def add_covered(self, cover: Cover) -> str:
        self.photos[cover.digest] = CoveredFile(file=self.photos[cover.photo], cover=cover)
        return cover.digest

    def size_of(self, photo: str) -> tuple[int, int]:
        return size_of(*original_of(self.photos[photo], photo))
