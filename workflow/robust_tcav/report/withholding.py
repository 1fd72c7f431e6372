"""What stands in for images and their names under `report: {photos: false}`."""

from robust_tcav.core.tables import PICTURE_COLUMNS, Table
from robust_tcav.images.selection import Selection

NO_NAME = "(name withheld)"


def alias(photo: str) -> str:
    """Whoever has the image can find it again, with sha256sum."""
    return f"photo {photo[:12]}"


def without_names(table: Table) -> Table:
    """For a table that was read as text."""
    table = table.assign(**dict.fromkeys(PICTURE_COLUMNS.intersection(table), ""))
    if "file" in table:
        table["file"] = [alias(photo) if photo else "" for photo in table["sha256"]]
    return table


def withhold_names(selection: Selection) -> None:
    for *_, photos in selection.photo_sets():
        photos.files = {photo: alias(photo) for photo in photos.files}
        photos.repeats = [NO_NAME] * len(photos.repeats)
        photos.missing = [NO_NAME] * len(photos.missing)
        photos.passed_over = [f"{NO_NAME}.*"] * len(photos.unread)
    selection.left_out = {concept: [NO_NAME] * len(files) for concept, files in selection.left_out.items()}
    for regions in selection.regions.values():
        regions.empty = [NO_NAME] * len(regions.empty)
