"""Random orders that depend on a seed and on content, never on a file's name or neighbours."""

import hashlib
from collections.abc import Iterable


def shuffled(photos: Iterable[str], seed: int, purpose: str) -> list[str]:
    """Order image digests. `purpose` keeps a sample, a draw and a split with one seed independent."""
    return sorted(photos, key=lambda photo: hashlib.sha256(f"{purpose} {seed} {photo}".encode()).digest())
