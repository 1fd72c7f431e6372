"""Write docs/gallery.md from the figures of studies/gallery.yaml. `make gallery` runs that study first."""

import shutil
from pathlib import Path

import numpy as np
from PIL import Image

from robust_tcav.report.catalogue import FIGURES

DOCS, DRAWN = Path(__file__).parent, Path("reports/gallery/figures")
MOST_HEIGHT = 900  # pixels
INTRODUCTION = """# Gallery

These are all the figures, from `studies/gallery.yaml` on the images of the [caption
study](findings.md#the-caption-study). In a report, a caption under each figure says how to read it.

A tall figure is cut to its top. These images are too small for the [describer](words.md#where-words-fail), so the words
and names here are poor. `make gallery` remakes this page.
"""


def top_of(image: Image.Image) -> Image.Image:
    """Cut above a block's title, which is all that reaches into the left margin."""
    is_inked = (np.asarray(image)[:, 14:24] < 128).any(axis=(1, 2))
    titles = np.flatnonzero(is_inked[1:] & ~is_inked[:-1])[1:] - 8
    cuts = [*titles, image.height]
    return image.crop((0, 0, image.width, max((cut for cut in cuts if cut <= MOST_HEIGHT), default=cuts[0])))


def main() -> None:
    shutil.rmtree(DOCS / "gallery", ignore_errors=True)
    (DOCS / "gallery").mkdir()
    parts = [INTRODUCTION]
    for name, entry in FIGURES.items():
        image = top_of(Image.open(DRAWN / f"{name}.png").convert("RGB"))
        file = f"gallery/{name}.{'jpg' if entry.has_photos else 'png'}"
        if entry.has_photos:
            image.save(DOCS / file, quality=80)
        else:
            image.quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(DOCS / file, optimize=True)
        parts.append(f"## `{name}`: {entry.title}\n\n![{name}]({file})\n")
    (DOCS / "gallery.md").write_text("\n".join(parts), encoding="utf-8")


if __name__ == "__main__":
    main()
