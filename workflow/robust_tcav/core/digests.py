"""Content digests of files, remembered so that an unchanged file is read once.

Finding a digest writes nothing, so that a dry run can do it. `save_digests` keeps them for later runs.
"""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from robust_tcav.core.checksums import verify_checksum, write_with_checksum
from robust_tcav.core.files import digest_of, digest_of_file, read_json, stamp_of

# A file changed this recently could change again without its clock moving on.
SETTLING_NS = 2_000_000_000


_known: dict[Path, dict[str, list[Any]]] = {}  # by cache file and name: a file's stamp, and its digest
_unsaved: set[Path] = set()


def digests_in(
    folder: Path, names: Sequence[str], cache_folder: Path, digest: Callable[[Path], Any] = digest_of_file
) -> list[Any]:
    """Each kind of `digest` needs a cache folder of its own."""
    cache_file = cache_folder.absolute() / f"{digest_of(folder)[:16]}.json"
    if cache_file not in _known:
        _known[cache_file] = read_json(cache_file) if verify_checksum(cache_file) else {}
    known, digests = _known[cache_file], []
    for name in names:
        stamp = stamp_of(folder / name)
        if (entry := known.get(name, [""]))[0] != stamp:
            entry = [stamp, digest(folder / name)]
            if time.time_ns() - (folder / name).stat().st_ctime_ns > SETTLING_NS:
                known[name] = entry
                _unsaved.add(cache_file)
        digests.append(entry[1])
    return digests


def save_digests(cache_folder: Path) -> None:
    for cache_file in [file for file in _unsaved if file.is_relative_to(cache_folder.absolute())]:
        write_with_checksum(cache_file, _known[cache_file])
        _unsaved.remove(cache_file)
