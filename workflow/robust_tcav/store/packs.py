"""The HDF5 store of activations, gradients and logits, keyed by content.

A shelf is a folder that holds one quantity of one model. It is made of packs: HDF5 files that are written
once, under a scratch name, and never changed. Each has its checksum beside it.
So jobs can share a shelf without locks.
"""

import uuid
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import quote

import h5py
import numpy as np

from robust_tcav.core.blocks import Matrix, Values
from robust_tcav.core.checksums import is_sound, record_of, remove_sealed, seal
from robust_tcav.core.files import staged
from robust_tcav.core.messages import StudyError

FORMAT_VERSION = 1
# At most this much waits to be written, which is also what a killed job loses.
WAITING_BYTES, WAITING_PHOTOS = 2**27, 256


def open_hdf5(path: Path, mode: str = "r") -> h5py.File:
    """Open a file of the store, or create one, without the locks that network file systems often lack."""
    file = h5py.File(path, mode, locking=False)
    if mode == "w":
        file.attrs["format_version"] = FORMAT_VERSION
    elif file.attrs["format_version"] > FORMAT_VERSION:
        file.close()
        raise StudyError(f"{path} was written by a newer Robust TCAV. Upgrade, or run in another folder.")
    return file


class PackLayout(NamedTuple):
    """Where a pack's rows lie in its file."""

    start: int
    width: int
    is_early: bool  # from a release that misread some TIFFs


def _layout_of(pack: h5py.File) -> PackLayout:
    return PackLayout(pack["values"].id.get_offset(), pack["values"].shape[1], "decoding" not in pack.attrs)


class Shelf:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._layouts: dict[Path, PackLayout] = {}

    @cached_property
    def index(self) -> dict[str, tuple[Path, int]]:
        """The pack and row of each photo. A damaged pack holds none, so its photos are extracted again."""
        photos_in = {}
        for path in sorted(self.folder.glob("*.h5")):
            # One without a checksum is from an earlier release, or from a job that is just writing that.
            if is_sound(path) or not record_of(path).exists():
                with suppress(OSError, KeyError, ValueError, RuntimeError), open_hdf5(path) as pack:
                    photos_in[path], self._layouts[path] = pack["photos"].asstr()[:], _layout_of(pack)
        packs = sorted(photos_in, key=lambda path: not self._layouts[path].is_early)
        return {photo: (path, row) for path in packs for row, photo in enumerate(photos_in[path])}

    def mend(self) -> None:
        """Remove its damaged packs, and give a checksum to those that have none."""
        for path in sorted(self.folder.glob("*.h5")):
            if self.index and path in self._layouts and not record_of(path).exists():
                seal(path)
            elif path not in self._layouts and record_of(path).exists() and not is_sound(path):
                remove_sealed(path)

    def forget_early(self, photo: str) -> None:
        if photo in self.index and self._layouts[self.index[photo][0]].is_early:
            del self.index[photo]

    def add(self, photos: Sequence[str], values: Values, is_early: bool = False) -> None:
        path = self.folder / f"{uuid.uuid4().hex[-16:]}.h5"  # so that no job writes over one that another has sealed
        with staged(path) as scratch, open_hdf5(scratch, "w") as pack:
            pack.attrs.update({} if is_early else {"decoding": 2})
            pack["photos"] = np.array(photos, dtype="S64")
            pack["values"] = values.reshape(len(photos), -1)
            pack["values"].attrs["shape"] = values.shape[1:]
            self._layouts[path] = _layout_of(pack)
        seal(path)
        self.index.update({photo: (path, row) for row, photo in enumerate(photos)})

    def keep_only(self, photos: Collection[str], dry_run: bool) -> int:
        """Replace each pack that holds other photos too. Returns the bytes that this frees."""
        wanted: dict[Path, list[str]] = defaultdict(list)
        freed = 0
        for photo, (pack, _) in self.index.items():
            wanted[pack] += [photo] if photo in photos else []
        for path in sorted(self.folder.glob("*.h5")):
            if not (kept := wanted[path]):
                freed += path.stat().st_size
            else:
                with open_hdf5(path) as pack:
                    values = pack["values"]
                    if len(values) == len(kept):
                        continue
                    freed += values.nbytes - values.nbytes * len(kept) // len(values)
                    if not dry_run:
                        rows = self.rows(kept)[:, :].reshape(len(kept), *values.attrs["shape"])
                        self.add(kept, rows, self._layouts[path].is_early)
            if not dry_run:
                remove_sealed(path)
        return freed

    def rows(self, photos: Sequence[str]) -> Matrix:
        if missing := [photo for photo in photos if photo not in self.index]:
            raise StudyError(f"{self.folder} has lost {len(missing)} photos. Run the same command again.")
        return StoredRows([self.index[photo] for photo in photos], self._layouts)


class PackWriter:
    """Gathers rows into packs. What it has gathered is written even if the job then fails."""

    def __init__(self) -> None:
        self._waiting: dict[Shelf, dict[str, Values]] = defaultdict(dict)
        self._bytes = 0

    def add(self, shelf: Shelf, photo: str, values: Values) -> None:
        if photo not in shelf.index:
            self._waiting[shelf][photo] = values.copy()  # a view would keep its whole batch alive
            self._bytes += values.nbytes

    def flush_if_full(self) -> None:
        if self._bytes >= WAITING_BYTES or any(len(rows) >= WAITING_PHOTOS for rows in self._waiting.values()):
            self.flush()

    def flush(self) -> None:
        while self._waiting:
            shelf, rows = self._waiting.popitem()
            shelf.add(list(rows), np.stack(list(rows.values())))
        self._bytes = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.flush()


class StoredRows:
    """A matrix with a row per photo, read from the packs one slice at a time.

    Rows are read straight from the files: through h5py, finding a row takes longer than reading it.
    """

    def __init__(self, places: list[tuple[Path, int]], layouts: Mapping[Path, PackLayout]) -> None:
        self.shape: tuple[int, int] = (len(places), layouts[places[0][0]].width)
        self._starts = [(str(path), layouts[path].start + 4 * self.shape[1] * row) for path, row in places]

    def __getitem__(self, key: tuple[slice, slice]) -> Values:
        starts, columns = self._starts[key[0]], range(self.shape[1])[key[1]]
        assert columns.step == 1
        block = np.empty((len(starts), len(columns)), np.float32)
        by_pack = defaultdict(list)
        for row, (path, start) in zip(block, starts, strict=True):
            by_pack[path].append((row, start + 4 * columns.start))
        for path, wanted in by_pack.items():
            with Path(path).open("rb") as pack:
                for row, start in wanted:
                    pack.seek(start)
                    if pack.readinto(row.data) != row.nbytes:
                        raise StudyError(f"{path} was cut short while it was in use. Run the same command again.")
        return block


class Store:
    """The shelves of one network with one preprocessing."""

    def __init__(self, folder: Path, kind: type[Shelf] = Shelf) -> None:
        self.folder, self._kind = folder, kind
        self._shelves: dict[tuple[str, ...], Shelf] = {}

    def activations(self, layer: str) -> Shelf:
        return self._shelf("activations", layer)

    def gradients(self, layer: str, label: int, target: str) -> Shelf:
        return self._shelf("gradients", layer, f"{target}-{label}")

    def logits(self) -> Shelf:
        return self._shelf("logits")

    def _shelf(self, *parts: str) -> Shelf:
        if parts not in self._shelves:
            self._shelves[parts] = self._kind(self.folder.joinpath(*(quote(part, safe="") for part in parts)))
        return self._shelves[parts]
