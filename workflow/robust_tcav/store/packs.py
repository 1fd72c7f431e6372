"""The HDF5 store of activations, gradients and logits, keyed by content.

A row store is a folder that holds one quantity of one model. It is made of packs: HDF5 files that are written
once, under a scratch name, and never changed. Each has its checksum beside it.
So jobs can share a row store without locks.
"""

import math
import uuid
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import quote

import h5py
import numpy as np
from numpy.typing import NDArray

from robust_tcav.core.blocks import Matrix, Values
from robust_tcav.core.checksums import checksum_file, remove_with_checksum, verify_checksum, write_checksum
from robust_tcav.core.files import staged
from robust_tcav.core.messages import StudyError
from robust_tcav.store.rounding import EXACT, RUN, restored, rounded, row_bytes, run_type

FORMAT_VERSION = 2  # the newest that can be read; only a pack of fewer bits needs it, and other files say 1
DECODING = 3  # the version of how files become pixels; required_rows.py says which files each one changed
# At most this much waits, and as much is being written. A killed job loses both.
WAITING_BYTES, WAITING_PHOTOS = 2**26, 128


def open_hdf5(path: Path, mode: str = "r") -> h5py.File:
    """Open a file of the store, or create one, without the locks that network file systems often lack."""
    file = h5py.File(path, mode, locking=False)
    if mode == "w":
        file.attrs["format_version"] = 1
    elif file.attrs["format_version"] > FORMAT_VERSION:
        file.close()
        raise StudyError(f"{path} was written by a newer Robust TCAV. Upgrade, or run in another folder.")
    return file


class PackLayout(NamedTuple):
    """Where a pack's rows lie in its file."""

    start: int
    width: int
    decoding: int  # the version of that
    bits: int


def _layout_of(pack: h5py.File) -> PackLayout:
    values = pack["values"]
    width = int(values.attrs.get("width", values.shape[1]))
    bits = int(values.attrs.get("bits", EXACT))
    return PackLayout(values.id.get_offset(), width, int(pack.attrs.get("decoding", 1)), bits)


class RowStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._layouts: dict[Path, PackLayout] = {}

    @cached_property
    def index(self) -> dict[str, tuple[Path, int]]:
        """The pack and row of each image. A damaged pack holds none, so its images are extracted again."""
        photos_in = {}
        for path in sorted(self.folder.glob("*.h5")):
            # One without a checksum is from an earlier release, or from a job that is just writing that.
            if verify_checksum(path) or not checksum_file(path).exists():
                with suppress(OSError, KeyError, ValueError, RuntimeError), open_hdf5(path) as pack:
                    photos_in[path] = pack["photos"].asstr()[:]
                    self._layouts[path] = _layout_of(pack)
        packs = sorted(photos_in, key=lambda path: self._layouts[path].decoding)
        return {photo: (path, row) for path in packs for row, photo in enumerate(photos_in[path])}

    def holds_exactly(self, photo: str) -> bool:
        return photo in self.index and self._layouts[self.index[photo][0]].bits == EXACT

    def mend(self) -> None:
        """Remove its damaged packs, and give a checksum to those that have none."""
        for path in sorted(self.folder.glob("*.h5")):
            if self.index and path in self._layouts and not checksum_file(path).exists():
                write_checksum(path)
            elif path not in self._layouts and checksum_file(path).exists() and not verify_checksum(path):
                remove_with_checksum(path)

    def forget_outdated(self, photo: str, needed_decoding: Callable[[], int]) -> None:
        """`needed_decoding` may open the image's file, so it is asked only about the rows of earlier releases."""
        decoding = self._layouts[self.index[photo][0]].decoding if photo in self.index else DECODING
        if decoding < DECODING and decoding < needed_decoding():
            del self.index[photo]

    def add(self, photos: Sequence[str], values: Values, decoding: int = DECODING, bits: int = EXACT) -> None:
        path = self.folder / f"{uuid.uuid4().hex[-16:]}.h5"  # so that no job writes over one that another has sealed
        with staged(path) as scratch, open_hdf5(scratch, "w") as pack:
            pack.attrs["decoding"] = decoding
            pack["photos"] = np.array(photos, dtype="S64")
            rows = values.reshape(len(photos), -1)
            pack["values"] = rows if bits == EXACT else rounded(rows, bits)
            pack["values"].attrs["shape"] = values.shape[1:]
            if bits != EXACT:
                pack["values"].attrs.update(width=rows.shape[1], bits=bits)
                pack.attrs["format_version"] = 2
            self._layouts[path] = _layout_of(pack)
        write_checksum(path)
        self.index.update({photo: (path, row) for row, photo in enumerate(photos)})

    def keep_only(self, photos: Collection[str], dry_run: bool) -> int:
        """Replace each pack that holds other images too. Returns the bytes that this frees."""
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
                        self.add(kept, rows, self._layouts[path].decoding, self._layouts[path].bits)
            if not dry_run:
                remove_with_checksum(path)
        return freed

    def rows(self, photos: Sequence[str]) -> Matrix:
        if missing := [photo for photo in photos if photo not in self.index]:
            raise StudyError(f"{self.folder} has lost {len(missing)} images. Run the same command again.")
        return StoredRows([self.index[photo] for photo in photos], self._layouts)


class PackWriter:
    """Gathers rows into packs. What it has gathered is written even if the job then fails."""

    def __init__(self) -> None:
        self._writer = ThreadPoolExecutor(1)
        self._writing: list[Future[None]] = []
        self._bits: dict[RowStore, int] = {}
        self._waiting: dict[RowStore, dict[str, Values]] = defaultdict(dict)
        self._bytes = 0

    def add(self, row_store: RowStore, photo: str, values: Values, bits: int = EXACT) -> None:
        if photo not in row_store.index:
            self._bits[row_store] = bits
            self._waiting[row_store][photo] = values.copy()  # a view would keep its whole batch alive
            self._bytes += values.nbytes

    def flush_if_full(self) -> None:
        if self._bytes >= WAITING_BYTES or any(len(rows) >= WAITING_PHOTOS for rows in self._waiting.values()):
            self.flush()

    def flush(self) -> None:
        """The network goes on while they are written."""
        self._finish()
        while self._waiting:
            self._writing.append(self._writer.submit(self._write, *self._waiting.popitem()))
        self._bytes = 0

    def _write(self, row_store: RowStore, rows: dict[str, Values]) -> None:
        row_store.add(list(rows), np.stack(list(rows.values())), bits=self._bits[row_store])

    def _finish(self) -> None:
        while self._writing:
            self._writing.pop().result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._writer:
            self.flush()
            self._finish()


class StoredRows:
    """A matrix with a row per image, read from the packs one slice at a time.

    Rows are read straight from the files: through h5py, finding a row takes longer than reading it.
    """

    def __init__(self, places: list[tuple[Path, int]], layouts: Mapping[Path, PackLayout]) -> None:
        self.shape: tuple[int, int] = (len(places), layouts[places[0][0]].width)
        self._starts = [
            (str(path), layouts[path].bits, layouts[path].start + row * row_bytes(self.shape[1], layouts[path].bits))
            for path, row in places
        ]

    def __getitem__(self, key: tuple[slice, slice]) -> Values:
        starts = self._starts[key[0]]
        columns = range(self.shape[1])[key[1]]
        assert columns.step == 1
        block = np.empty((len(starts), len(columns)), np.float32)
        by_pack = defaultdict(list)
        for number, (path, bits, start) in enumerate(starts):
            by_pack[path, bits].append((number, start))
        for (path, bits), wanted in by_pack.items():
            if bits == EXACT:
                _read_into(path, ((block[number], start + 4 * columns.start) for number, start in wanted))
                continue
            first, skipped = divmod(columns.start, RUN)
            runs = np.empty((len(wanted), math.ceil((skipped + len(columns)) / RUN)), run_type(bits))
            _read_into(
                path, zip(runs.view(np.uint8), (start + first * runs.itemsize for _, start in wanted), strict=True)
            )
            block[[number for number, _ in wanted]] = restored(runs)[:, skipped : skipped + len(columns)]
        return block


def _read_into(path: str, rows: Iterable[tuple[NDArray[Any], int]]) -> None:
    """Each comes with where it starts in the file."""
    with Path(path).open("rb", buffering=0) as pack:
        for row, start in rows:
            pack.seek(start)
            if pack.readinto(row.data) != row.nbytes:
                raise StudyError(f"{path} was cut short while it was in use. Run the same command again.")


class Store:
    """The row stores of one network with one preprocessing."""

    def __init__(self, folder: Path, kind: type[RowStore] = RowStore) -> None:
        self.folder, self._kind = folder, kind
        self._shelves: dict[tuple[str, ...], RowStore] = {}

    def activations(self, layer: str) -> RowStore:
        return self._shelf("activations", layer)

    def gradients(self, layer: str, label: int, target: str) -> RowStore:
        return self._shelf("gradients", layer, f"{target}-{label}")

    def logits(self) -> RowStore:
        return self._shelf("logits")

    def thumbnails(self) -> RowStore:
        return self._shelf("thumbnails")

    def _shelf(self, *parts: str) -> RowStore:
        if parts not in self._shelves:
            self._shelves[parts] = self._kind(self.folder.joinpath(*(quote(part, safe="") for part in parts)))
        return self._shelves[parts]
