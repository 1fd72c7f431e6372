from pathlib import Path

from robust_tcav.core.digests import save_digests
from robust_tcav.core.files import write_json
from robust_tcav.images.sources import Sources


def run(output: Path, sources: Sources, digest_cache: Path) -> None:
    write_json(output, sources.select(digest_cache))
    save_digests(digest_cache)
