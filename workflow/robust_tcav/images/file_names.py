"""Which image a mask or an annotation belongs to, by its name."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path, PurePath

from robust_tcav.core.messages import StudyError
from robust_tcav.images.folders import ImageSource

MASK_ENDING = re.compile(r"[_. -](mask|segmentation|seg)$")
NOT_TAKEN = ""  # stands for an image that is there, but that `count`, `sample` or a table passes over


def stem_of(name: str) -> str:
    """A file that is made from another is often saved in another format, so the ending and the case do not count."""
    return unicodedata.normalize("NFC", PurePath(name).with_suffix("").as_posix()).casefold()


def images_named(names: Collection[str], sources: Iterable[ImageSource], place: str, cache: Path) -> dict[str, str]:
    """The digest of the image for each name that has one.

    If some names have the folders of their images, as in sea/001.png, those folders count for all of them.
    """
    by_stem: dict[str, list[tuple[list[str], str, str]]] = defaultdict(list)  # each image's path, digest and title
    for source in sources:
        digests = source.digests_by_name(cache)
        for name, digest in (dict.fromkeys(source.offered_names(cache), NOT_TAKEN) | digests).items():
            parts = stem_of(f"{source.folder.as_posix()}/{name}").split("/")
            by_stem[parts[-1]].append((parts, digest, f"{name} of {source.place}"))
    paths = {}
    for name in names:
        *folders, stem = stem_of(name.replace("\\", "/")).split("/")
        paths[name] = [*folders, stem if stem in by_stem else MASK_ENDING.sub("", stem)]
    depth = max((_shared(path, parts) for path in paths.values() for parts, *_ in by_stem.get(path[-1], ())), default=1)
    found = {}
    elsewhere = {}  # by name: the images that have its stem, but lie in another folder
    for name, path in paths.items():
        near = [image for image in by_stem.get(path[-1], ()) if _shared(path, image[0]) >= min(depth, len(path))]
        taken = {digest: title for _, digest, title in near if digest != NOT_TAKEN}
        namesakes = {"/".join(parts): title for parts, _, title in near}
        if len(taken) > 1 or (taken and len(namesakes) > 1 and any(digest == NOT_TAKEN for _, digest, _ in near)):
            first, second, *_ = (taken if len(taken) > 1 else namesakes).values()
            raise StudyError(
                f"{place}: {name} could belong to {first} or to {second}. Put it in a folder that is named like its "
                "image's, or name its images with found_in."
            )
        if near:
            found[name] = next(iter(taken), NOT_TAKEN)
        else:
            elsewhere[name] = [(digest, title) for _, digest, title in by_stem.get(path[-1], ()) if digest != NOT_TAKEN]
    claimed = set(found.values())
    for name, images in elsewhere.items():
        for title in (title for digest, title in images if digest not in claimed):
            raise StudyError(
                f"{place}: {name} has the name of {title}, but another folder. If they belong together, name the "
                "folders alike. If not, remove it."
            )
    return found


def _shared(first: list[str], second: list[str]) -> int:
    """How many parts two paths have in common at their ends."""
    is_same = [one == other for one, other in zip(reversed(first), reversed(second), strict=False)]
    return [*is_same, False].index(False)
