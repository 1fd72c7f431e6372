"""Gather a search's parts into its tables, one part at a time."""

from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from robust_tcav.core.files import read_json, staged, write_json
from robust_tcav.core.tables import Table, write_in_parts, write_table
from robust_tcav.discovery.search.counts import SearchCounts, unread_note
from robust_tcav.images.image import InputImage
from robust_tcav.report.withholding import alias
from robust_tcav.steps.pictures import PictureFolder, packed


def run(
    output: Path, parts: dict[str, list[Path]], notes: list[str], shows_photos: bool, shows_scans: bool, folder: Path
) -> None:
    """`parts` are by model, and `folder` is that of the images."""
    search_counts = SearchCounts()
    unread: dict[str, str] = {}

    def tables() -> Iterator[Table]:
        for model, files in parts.items():
            for part in map(read_json, files):
                unread.update(part["unread"])
                yield search_counts.add(model, part["facts"], part["rows"])

    def image_of(photo: str, file: str) -> Image.Image:
        return InputImage(file, photo, folder / file).displayed(shows_scans)

    with staged(output) as results:
        pictures = PictureFolder(results, "search")
        write_in_parts(tables(), results / "search.csv")
        write_table(search_counts.shares(), results / "search_shares.csv")
        examples = search_counts.examples(image_of if shows_photos else None)
        if shows_photos:
            examples["picture"] = [pictures.add(*packed(picture)) for picture in examples["picture"]]
        write_table(examples, results / "search_examples.csv")
        notes += [unread_note([*(unread if shows_photos else map(alias, unread.values()))])] if unread else []
        write_json(results / "notes.json", notes)
