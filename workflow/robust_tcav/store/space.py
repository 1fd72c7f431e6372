"""Whether the disk can hold what a study will add to the store."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel
from rich import filesize

from robust_tcav.backends.request import ModelRequest, ResolvedModel
from robust_tcav.core.messages import StudyError
from robust_tcav.images.sources import Sources
from robust_tcav.store.required_rows import ExtractionSettings, bytes_by_layer

MORE_SPACE = (
    "Free some (robust-tcav clean removes what no study uses), put the data elsewhere with --data-dir, give the model "
    "store_bits: 8, or choose fewer images or later, smaller layers."
)


class PlannedExtraction(BaseModel):
    """One model's extraction, before it runs."""

    request: ModelRequest
    sources: Sources
    settings: ExtractionSettings
    digest_cache: Path

    def missing_bytes(self) -> dict[tuple[Path, str], int]:
        """A lower bound while some of its images are yet to be drawn or unpacked."""
        model = self.request.model_copy().resolve()  # a copy, so that each network is freed before the next is loaded
        if not any(source.is_pending for source in self.sources.folders()):
            return self.settings.required_rows(self.sources.select(self.digest_cache), model).missing_bytes(model)
        return self.least_missing_bytes(model)

    def least_missing_bytes(self, model: ResolvedModel) -> dict[tuple[Path, str], int]:
        """Without knowing the images: whatever the store holds may be theirs."""
        store = self.settings.stores / model.info.key
        held = sum(pack.stat().st_size for pack in store.rglob("*.h5"))
        row = sum(bytes_by_layer(model, self.settings.bits).values())
        return {(store, "pending"): max(0, self.sources.rows_promised() * row - held)}


def require_space_for(extractions: Iterable[PlannedExtraction], folder: Path) -> None:
    missing = {key: size for planned in extractions for key, size in planned.missing_bytes().items()}
    require_space(sum(missing.values()), folder)


def require_space(needed: int, folder: Path) -> None:
    if needed > (free := free_bytes(folder)):
        added = filesize.decimal(needed)
        left = filesize.decimal(free)
        raise StudyError(
            f"Too little disk space: the run would add {added} to {folder}, where {left} are free. {MORE_SPACE}"
        )


def free_bytes(folder: Path) -> int:
    return shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free
