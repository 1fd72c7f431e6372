"""The receipt of a finished extraction."""

from pathlib import Path

from robust_tcav.backends.request import ResolvedModel
from robust_tcav.inputs.selection import Selection


class Receipt(ResolvedModel):
    selection: Selection
    store: Path
    packs: dict[Path, int]  # the files that hold the study's photos, with their sizes

    def is_intact(self) -> bool:
        return all(pack.is_file() and pack.stat().st_size == size for pack, size in self.packs.items())
