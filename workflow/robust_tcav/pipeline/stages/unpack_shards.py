from pathlib import Path

from robust_tcav.images.archives import unpack_shards


def run(output: Path, digests: dict[str, str]) -> None:
    unpack_shards(digests, output)
