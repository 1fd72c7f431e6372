"""Downloading, checking and unpacking archives of images."""

import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePath, PurePosixPath
from typing import Any

import pooch
from rich import filesize

from robust_tcav.core.files import digest_of_file, staged
from robust_tcav.core.messages import OngoingCount, StudyError, is_disk_full, progress, without_secrets
from robust_tcav.images.shards import MOST_UNPACKED_BYTES
from robust_tcav.images.tables import parquet

RETRIES = 3
MOST_FILES = 5_000_000


def fetch_archive(address: str, sha256: str, destination: Path) -> None:
    """Unpack an archive into `destination`, which appears only once it is complete."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=destination.parent) as scratch:
        archive = _download(address, Path(scratch)) if "://" in address else Path(address)
        if not archive.is_file():
            raise StudyError(f"The archive {address} does not exist. Paths are relative to the study file.")
        if (found := digest_of_file(archive)) != sha256:
            raise StudyError(
                f"Wrong checksum for {address}: the study gives sha256 {sha256}, but the file has {found}. "
                "Check the address. If you trust this file, put its sha256 in the study."
            )
        with staged(destination) as folder:
            _unpack(archive, folder, address)


def unpack_shards(digests: dict[str, str], destination: Path) -> None:
    """`digests` are by file. Each gets a subfolder, since shards may number their samples alike."""
    with staged(destination) as folder:
        for number, (file, digest) in enumerate(digests.items(), 1):
            fetch_archive(file, digest, folder / f"{number:05}")


def _download(address: str, folder: Path) -> Path:
    # pooch would retry a wrong checksum too, and fetch a large archive four times to say so.
    registry = pooch.create(
        folder, "", registry={"archive": None}, urls={"archive": url_of(address)}, retry_if_failed=RETRIES
    )
    downloader = pooch.HTTPDownloader(
        progressbar=_Progress(PurePosixPath(without_secrets(address)).name), chunk_size=2**16
    )
    pooch.get_logger().disabled = True  # it would put the address in the log
    try:
        return Path(registry.fetch("archive", downloader=downloader))
    except OSError as error:
        if is_disk_full(error):
            raise
        # The library's own message repeats the address, in pieces.
        response = getattr(error, "response", None)
        cause = type(error).__name__ if response is None else f"{response.status_code} {response.reason}"
        raise StudyError(
            f"Could not download {address} in {RETRIES + 1} attempts ({cause}). Check the address and the "
            "connection, or download it yourself and give its path as archive."
        ) from None


def url_of(address: str) -> str:
    if not address.startswith("hf://"):
        return address
    from huggingface_hub import hf_hub_url

    kind, owner, name, file = address.removeprefix("hf://").split("/", 3)
    return str(hf_hub_url(f"{owner}/{name}", file, repo_type=kind.removesuffix("s")))


class _Progress:
    """What pooch takes for a progress bar."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.total = 0  # pooch sets it
        self.done = 0
        self._count = OngoingCount()

    def update(self, size: int) -> None:
        self.done += size
        whole = f" of {filesize.decimal(self.total)}" if self.total else ""
        self._count.show(f"downloading {self.name}: {filesize.decimal(self.done)}{whole}")

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        progress.info("downloaded %s", self.name)


def _unpack(archive: Path, folder: Path, address: str) -> None:
    folder.mkdir()
    if parquet.is_parquet(archive):
        rows, size = parquet.size_of(archive, address)
        _require_within_limits(size, rows, address)
        parquet.unpack(archive, folder, address)
        return
    try:
        _check_contents(archive, address)
        for name, _, open_member in _regular_files(archive):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with open_member() as content, (folder / name).open("wb") as file:
                shutil.copyfileobj(content, file)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError) as error:
        raise StudyError(
            f"{address} is not a readable zip or tar archive without a password, or a Parquet file. Give one, "
            " or a folder as path."
        ) from error


def _check_contents(archive: Path, address: str) -> None:
    """From its listing, so that nothing is written before a refusal."""
    unpacked = 0
    for count, (name, size, _) in enumerate(_regular_files(archive), 1):
        if PurePath(name).anchor or ".." in PurePath(name).parts:
            raise StudyError(f"{address} holds '{name}', which points outside the archive. Repack it without.")
        unpacked += size
        _require_within_limits(unpacked, count, address)


def _require_within_limits(size: int, files: int, address: str) -> None:
    if size > MOST_UNPACKED_BYTES or files > MOST_FILES:
        raise StudyError(
            f"{address} unpacks to more than {MOST_UNPACKED_BYTES // 10**9} GB or {MOST_FILES:,} files. "
            "Unpack it yourself and give the folder as path."
        )


def _regular_files(archive: Path) -> Iterator[tuple[str, int, Callable[[], Any]]]:
    """Each one's name and size, and a way to open it."""
    if tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar:
            sizes: dict[str, int] = {}
            for member in tar:
                if member.isfile() or (member.islnk() and member.linkname in sizes):
                    sizes[member.name] = sizes[member.linkname] if member.islnk() else member.size
                    yield member.name, sizes[member.name], partial(tar.extractfile, member)
    else:
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                if not entry.is_dir():
                    yield entry.filename, entry.file_size, partial(zipped.open, entry)
