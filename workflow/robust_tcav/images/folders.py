"""Which images a folder gives, or a table of those in it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Self

from pydantic import BaseModel

from robust_tcav.core.digests import digests_in
from robust_tcav.core.messages import StudyError, counted, listed, suggest
from robust_tcav.core.shuffling import shuffled
from robust_tcav.images.array_files import ARRAY_SUFFIXES, DICOM_SUFFIXES, PHOTO_SUFFIXES, is_array_file
from robust_tcav.images.arrays import Cells
from robust_tcav.images.editing import Addition
from robust_tcav.images.file_lists import list_files
from robust_tcav.images.further_inputs import digest_with
from robust_tcav.images.image import ImageCollection, InputImage
from robust_tcav.images.regions import Cover
from robust_tcav.images.tables.cells import plain_text
from robust_tcav.images.tables.listings import Entry, Listing
from robust_tcav.images.tables.samples import labels_in
from robust_tcav.images.word_regions import BoxCrop

MOST_BYTES = 10**9
CLEAR_MAJORITY = 3  # a folder of images and scans needs so many times as many of the one kind
NOTE_SUFFIXES = {"", ".txt", ".md", ".rtf", ".doc", ".docx", ".odt", ".pdf", ".html", ".log", ".ini", ".py", ".ipynb"}
NOTE_SUFFIXES |= {".csv", ".tsv", ".xls", ".xlsx", ".json", ".xml", ".yaml", ".yml", ".xmp", ".aae", ".mat"}
UNREAD = "Their format cannot be read, or is not that of most files there. Convert any images to PNG or JPEG."
ENDINGS = f"Images end in {', '.join(PHOTO_SUFFIXES + ARRAY_SUFFIXES + DICOM_SUFFIXES[:1])}."


class ImageSet(BaseModel):
    folder: Path
    files: dict[str, str]  # name within the folder by SHA-256, in order of SHA-256
    repeats: list[str] = []  # copies of an image that is already in the set
    passed_over: list[str] = []  # files that are not images
    missing: list[str] = []  # listed in its table, but not there
    groups: dict[str, str] = {}  # by image, such as its patient
    strata: dict[str, str] = {}  # by image, its values in the matched columns
    twins: dict[str, str] = {}  # by image, the same one without the cue
    addition: Addition | None = None  # then `files` are those of the twins, to which it is added
    covers: dict[str, Cover] = {}  # by image, where each is one of `files` with its region covered
    crops: dict[str, BoxCrop] = {}  # by image, where each is a crop of one of `files`
    found_in: list[str] = []  # the images in which a component or words were found, and their groups
    class_of: dict[str, str] = {}  # by image, where they are borrowed from several classes
    without_class: int = 0  # images that were left out, since the model finds no pixel of their class

    @property
    def has_twins(self) -> bool:
        """Whether it is a stamp, an edit, pairs or regions, so that each image has a twin without the cue."""
        return bool(self.twins)

    @property
    def is_component(self) -> bool:
        return bool(self.found_in and not self.crops)

    @property
    def unread(self) -> list[str]:
        """The files passed over that are not plainly notes, and so may be images."""
        return [
            name
            for name in self.passed_over
            if PurePath(name).suffix.lower() not in NOTE_SUFFIXES or is_array_file(self.folder / name)
        ]

    def only(self, photos: Iterable[str]) -> Self:
        kept = sorted(photos)
        fields = {"files": self.files, "groups": self.groups, "strata": self.strata, "class_of": self.class_of}
        chosen = {
            name: {photo: by_image[photo] for photo in kept if photo in by_image} for name, by_image in fields.items()
        }
        return self.model_copy(update=chosen)

    def images(self, cells: Mapping[str, Cells] = {}, known: Mapping[str, InputImage] = {}) -> ImageCollection:
        """Those that are not `known` are in its folder. Both mappings are by the digest of an unedited image."""
        images = ImageCollection()
        for digest, name in self.files.items():
            part = self.covers.get(digest) or self.crops.get(digest)
            original = part.photo if part else self.twins[digest] if self.addition else digest
            image = known.get(original) or InputImage(name, original, self.folder / name, cells.get(original, {}))
            images[digest] = replace(image, edit=part or self.addition) if part or self.addition else image
        return images

    def group_of(self, photo: str) -> str:
        """An image without a group is one of its own."""
        return self.groups.get(photo, photo)

    @property
    def group_count(self) -> int:
        return len(set(map(self.group_of, self.files)))


def joined(classes: Mapping[str, ImageSet]) -> ImageSet:
    """The images of several classes as one set."""
    files = {photo: name for photos in classes.values() for photo, name in photos.files.items()}
    return ImageSet(
        folder=Path(),
        files=dict(sorted(files.items())),
        groups={photo: group for photos in classes.values() for photo, group in photos.groups.items()},
        class_of={photo: name for name, photos in classes.items() for photo in photos.files},
    )


class ImageSource(BaseModel):
    """A folder and the part of it to use. `photos` is set once the folder has been read."""

    place: str  # where the study names it, for messages
    folder: Path
    file: str | None = None  # the one image to take from it
    listing: Listing | None = None  # the table that chooses among its images
    is_provided: bool = False  # by a job, which draws or unpacks it
    is_one_class: bool = False
    archive_root: Path | None = None
    count: int | None = None
    sample: int | None = None
    most: int | None = None  # more images than this are refused
    up_to: int | None = None  # more images than this are passed over, in the order in which negatives are drawn
    seed: int = 0
    photos: ImageSet | None = None
    copies: dict[str, str] = {}  # the digest of each of the repeats, since masks and pairs go by name
    not_taken: list[str] = []  # files that its table chose, and `count` or `sample` did not
    cells: dict[str, dict[str, float]] = {}  # by image: its values for the model's further inputs

    @property
    def is_pending(self) -> bool:
        return self.is_provided and not (self.archive_root or self.folder).exists()

    @property
    def is_isolated(self) -> bool:
        """As a concept: it is matched to its negatives, or drawn to differ from them in one thing."""
        return bool(self.listing.match) if self.listing else self.is_provided and not self.archive_root

    @property
    def promised(self) -> int:
        """How many images it has, or the study says that it will have. 0 where neither is known."""
        return len(self.photos.files) if self.photos else self.up_to or self.sample or self.count or 0

    def read(self, digest_cache: Path) -> ImageSet:
        if self.photos is None:
            self.photos = self._choose(digest_cache)
        return self.photos

    def digests_by_name(self, digest_cache: Path) -> dict[str, str]:
        """With the copies."""
        photos = self.read(digest_cache)
        names = {name: photo for photo, name in photos.files.items()}
        return names | {name: photo for name, photo in self.copies.items() if photo in photos.files}

    def input_images(self, digest_cache: Path) -> ImageCollection:
        return self.read(digest_cache).images()

    def offered_names(self, digest_cache: Path) -> list[str]:
        """Also of the images that `count`, `sample` or a table passes over. A table's folder may hold masks too."""
        names = list_files(self.folder)
        if not self.listing:
            return photos_among(names, self.folder)
        kinds = set(map(_top_folder_and_ending, self.read(digest_cache).files.values()))
        return [name for name in names if _top_folder_and_ending(name) in kinds]

    def list_photos(self) -> tuple[list[str], list[str]]:
        """The names of its images, and of its other files."""
        self._require_folder()
        names = [self.file] if self.file else list_files(self.folder)
        photos = photos_among(names, self.folder)
        others = sorted(set(names).difference(photos))
        strays = photos_among(others, self.folder)
        if len(strays) * CLEAR_MAJORITY > len(photos):
            raise StudyError(
                f"{self.place}: {self._shown(self.folder)} has {counted(len(photos), 'file')} like {photos[0]} and "
                f"{len(strays):,} like {strays[0]}, so either kind could be meant. Move one kind to another folder."
            )
        if broken := [name for name in photos if not (self.folder / name).exists()]:
            raise StudyError(f"{self.place}: these links lead to no file: {listed(broken)}. Repair or remove them.")
        if not photos and self.file:
            raise StudyError(f"{self.place}: {self.file} is not an image. {ENDINGS}")
        if not photos:
            beside = f" It holds only {listed(others, 3)}." if others else ""
            raise StudyError(f"{self.place}: {self._shown(self.folder)} has no images.{beside} {ENDINGS}")
        return photos, others

    def _require_folder(self) -> None:
        if not self.folder.is_dir():
            raise StudyError(f"{self.place}: {self._why_missing()}")

    def _listed(self, listing: Listing) -> tuple[dict[str, Entry], list[str]]:
        self._require_folder()
        try:
            entries, missing = listing.entries(self.folder, list_files)
        except StudyError as error:
            raise StudyError(f"{self.place}: {error}") from None
        unusual = (name for name in entries if not name.lower().endswith(PHOTO_SUFFIXES))
        if others := [name for name in unusual if not is_array_file(self.folder / name)]:
            raise StudyError(f"{self.place}: {listed(others, 3)} cannot be read. Convert the images to PNG or JPEG.")
        return entries, missing

    def _choose(self, digest_cache: Path) -> ImageSet:
        entries, missing = self._listed(self.listing) if self.listing else ({}, [])
        photos, others = (list(entries), []) if self.listing else self.list_photos()
        self._refuse_several_labels(photos, others)
        self._require("count", self.count, len(photos))
        photos = photos[: self.count]
        if self.most and (self.sample or len(photos)) > self.most:
            raise StudyError(
                f"{self.place}: {self._shown(self.folder)} gives {self.sample or len(photos):,} images, and this "
                f"experiment takes at most {self.most:,} a set. Choose some with count or sample."
            )
        self._refuse_oversized(photos)
        files: dict[str, str] = {}
        for name, digest in zip(photos, digests_in(self.folder, photos, digest_cache), strict=True):
            if cells := entries[name].cells if entries else {}:
                self.cells[digest := digest_with(digest, cells)] = cells
            if files.setdefault(digest, name) != name:
                self.copies[name] = digest
        self._require("sample", self.sample, len(files))
        found = ImageSet(
            folder=self.folder, files=files, repeats=list(self.copies), passed_over=others, missing=missing
        )
        if entries:
            found.groups = {photo: group for photo, name in files.items() if (group := entries[name].group)}
            found.strata = {photo: stratum for photo, name in files.items() if (stratum := entries[name].stratum)}
        # In one order for all, a concept's sample would be the very images that its class's sample starts with.
        purpose = "sample" + (self.listing.conditions if self.listing else "")
        found = found.only(shuffled(files, self.seed, purpose)[: self.sample])
        self.not_taken = sorted(entries.keys() - found.files.values())
        return self._limited(found)

    def _refuse_several_labels(self, photos: list[str], others: list[str]) -> None:
        """Samples that carry labels are one class only if those are the same, or if `where` lists them."""
        if not self.is_one_class or (self.listing and not self.listing.sheet.path.is_dir()):
            return
        found = labels_in(self.folder, photos, list_files(self.folder) if self.listing else others)
        column, labels = found or ("", [])
        chosen_by = set(map(plain_text, self.listing.where)) if self.listing else set()
        if len(labels) > 1 and not chosen_by & {plain_text(column), plain_text(f"{column}_name")}:
            form = "" if self.listing or self.archive_root else ", and table instead of path"
            raise StudyError(
                f"{self.place}: its images have the labels {listed(labels, 5)}, so they are not one class. Choose "
                f"with where: {{{column}: {labels[0]}}}{form}."
            )

    def _limited(self, found: ImageSet) -> ImageSet:
        return found.only(shuffled(found.files, self.seed, "negatives")[: self.up_to]) if self.up_to else found

    def _refuse_oversized(self, photos: list[str]) -> None:
        if large := [name for name in photos if (self.folder / name).stat().st_size > MOST_BYTES]:
            raise StudyError(
                f"{self.place}: an image's file may have at most {MOST_BYTES // 10**9} GB. Scale down or remove "
                f"{listed(large)} in {self._shown(self.folder)}."
            )

    def _require(self, key: str, needed: int | None, found: int) -> None:
        if needed and needed > found:
            holder = f"{self.listing.sheet.name} gives" if self.listing else f"{self._shown(self.folder)} has"
            raise StudyError(
                f"{self.place}: {key} needs {needed:,} images, but {holder} "
                f"{counted(found, 'image')}. Lower {key}, or add images."
            )

    def _why_missing(self) -> str:
        if self.folder.exists():
            return f"{self._shown(self.folder)} is a file. Give a folder of images, or an archive with its sha256."
        parent = next(parent for parent in self.folder.parents if parent.is_dir())
        missing = self.folder.relative_to(parent).parts[0]
        folders = sorted(child.name for child in parent.iterdir() if child.is_dir() and child.name[0] != ".")
        if missing.lower().endswith(PHOTO_SUFFIXES):
            folders = sorted(child.name for child in parent.iterdir() if child.name[0] != ".")
        cure = suggest(missing, folders) if folders else "Create it, or correct the path."
        base = "" if self.archive_root else " Paths are relative to the study file."
        return f"{self._shown(self.folder)} does not exist: '{missing}' is not in {self._shown(parent)}. {cure}{base}"

    def _shown(self, path: Path) -> str:
        if self.archive_root is None:
            return str(path)
        return "the archive" if path == self.archive_root else f"the archive's {path.relative_to(self.archive_root)}"


def _top_folder_and_ending(name: str) -> tuple[str, str]:
    return name.partition("/")[0] if "/" in name else "", PurePath(name).suffix.lower()


def photos_among(names: list[str], folder: Path) -> list[str]:
    """Of images and of arrays or scans, the more common kind. The others are likely masks, previews or originals."""
    images = [name for name in names if name.lower().endswith(PHOTO_SUFFIXES)]
    arrays = [name for name in names if is_array_file(folder / name)]
    return max(images, arrays, key=len)
