"""Clear a report's folder of what earlier runs left, which may show images or name them."""

from pathlib import Path

from robust_tcav.core.files import remove_all, write_text


def run(output: Path, earlier: list[Path]) -> None:
    remove_all(earlier)
    write_text(output, "This report shows no image and names no image's file.\n")
