from pathlib import Path

from robust_tcav.images.archives import fetch_archive


def run(output: Path, address: str, sha256: str) -> None:
    fetch_archive(address, sha256, output)
