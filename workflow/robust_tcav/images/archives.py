"""Downloading, checking and unpacking archives of photos."""

import shutil
import tarfile
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pooch

from robust_tcav.files import digest_of_file, staged
from robust_tcav.messages import StudyError, progress

RETRIES = 3
MOST_UNPACKED_BYTES = 200 * 10**9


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


def _download(address: str, folder: Path) -> Path:
    # pooch would retry a wrong checksum too, and fetch a large archive four times to say so.
    registry = pooch.create(
        folder, "", registry={"archive": None}, urls={"archive": url_of(address)}, retry_if_failed=RETRIES
    )
    downloader = pooch.HTTPDownloader(progressbar=_Progress(PurePosixPath(address).name), chunk_size=2**16)
    try:
        return Path(registry.fetch("archive", downloader=downloader))
    except OSError as error:
        raise StudyError(
            f"Could not download {address} in {RETRIES + 1} attempts: {error}. Check the address and the "
            "connection, or download it yourself and give its path as archive."
        ) from error


def url_of(address: str) -> str:
    if not address.startswith("hf://"):
        return address
    *repository, file = address.removeprefix("hf://").split("/", 3)
    return f"https://huggingface.co/{'/'.join(repository)}/resolve/main/{file}"


class _Progress:
    """pooch's progress bar, as a line every few seconds, which also reads well in a log."""

    def __init__(self, name: str) -> None:
        self.name, self.total, self.done, self.next_line = name, 0, 0, 0.0

    def update(self, size: int) -> None:
        self.done += size
        if time.monotonic() >= self.next_line:
            share = f"{min(self.done / self.total, 1):.0%} of " if self.total else ""
            progress.info("downloading %s: %s%.1f MB", self.name, share, (self.total or self.done) / 1e6)
            self.next_line = time.monotonic() + 5

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        progress.info("downloaded %s", self.name)


def _unpack(archive: Path, folder: Path, address: str) -> None:
    folder.mkdir()
    unpacked = 0
    try:
        for name, size, content in _regular_files(archive):
            member = PurePosixPath(name)
            if member.is_absolute() or ".." in member.parts:
                raise StudyError(f"{address} holds '{name}', which points outside the archive. Repack it without.")
            if (unpacked := unpacked + size) > MOST_UNPACKED_BYTES:
                raise StudyError(
                    f"{address} unpacks to more than {MOST_UNPACKED_BYTES // 10**9} GB. "
                    "Unpack it yourself and give the folder as path."
                )
            (folder / member).parent.mkdir(parents=True, exist_ok=True)
            with content, (folder / member).open("wb") as file:
                shutil.copyfileobj(content, file)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
        raise StudyError(f"{address} is not a readable zip or tar archive. Give one, or a folder as path.") from error


def _regular_files(archive: Path) -> Iterator[tuple[str, int, IO[Any]]]:
    if tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar:
            for member in tar:
                if (member.isfile() or member.islnk()) and (content := tar.extractfile(member)):
                    yield member.name, member.size, content
    else:
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                if not entry.is_dir():
                    yield entry.filename, entry.file_size, zipped.open(entry)
