"""Content digests of files, remembered so that an unchanged file is read once."""

import time
from collections.abc import Sequence
from pathlib import Path

from robust_tcav.files import digest_of, digest_of_file, is_whole, read_json, write_json

# A file changed this recently could change again without its clock moving on.
SETTLING_NS = 2_000_000_000


def digests_in(folder: Path, names: Sequence[str], cache_folder: Path) -> list[str]:
    cache_file = cache_folder / f"{digest_of(folder)[:16]}.json"
    known: dict[str, list[str]] = read_json(cache_file) if is_whole(cache_file) else {}
    learnt, digests = {}, []
    for name in names:
        status = (folder / name).stat()
        # The change time moves even when an editor restores the modification time.
        stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
        known_stamp, digest = known.get(name, ("", ""))
        if known_stamp != stamp:
            digest = digest_of_file(folder / name)
            if time.time_ns() - status.st_ctime_ns > SETTLING_NS:
                learnt[name] = [stamp, digest]
        digests.append(digest)
    if learnt:
        write_json(cache_file, known | learnt)
    return digests
