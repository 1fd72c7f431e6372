"""What is kept of a search's rows as they go by: the counts, and a few images to show."""

import math
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from robust_tcav.core.blocks import Pixels
from robust_tcav.core.messages import counted, listed, printable
from robust_tcav.core.tables import Row, Table
from robust_tcav.discovery.search.rows import SearchRow
from robust_tcav.discovery.search.settings import DETECTOR, SearchSettings
from robust_tcav.images.decoding import framed
from robust_tcav.reliance.finder import FinderFacts
from robust_tcav.steps.pictures import LONGEST_SIDE

IN_A_ROW = 8
RING, RING_RADIUS = (255, 214, 0), 0.17


class SearchCounts:
    def __init__(self) -> None:
        self._counts: list[Table] = []
        self._examples: list[Table] = []
        self._files: dict[str, str] = {}  # of the examples, as the file system spells them
        self._facts: dict[tuple[str, ...], Row] = {}

    def add(self, model: str, facts: Iterable[FinderFacts], rows: Iterable[SearchRow]) -> Table:
        """It returns the rows as a part of the search's table."""
        self._facts |= {(model, finder["concept"], finder["layer"]): {**finder, "model": model} for finder in facts}
        rows = list(rows)
        named = [{**row, "file": printable(row["file"]), "subset": printable(row["subset"])} for row in rows]
        table = pd.DataFrame(named, columns=SearchSettings.tables["search"]).assign(model=model)
        if len(table):
            keys = [*DETECTOR, "subset"]
            deciding = [key for key, facts in self._facts.items() if facts["decides"]]
            counts = table[keys].assign(photos=1, showing=table["shows"].astype(int))
            self._counts = [pd.concat([*self._counts, counts]).groupby(keys, sort=False, as_index=False).sum()]
            candidates = table.merge(pd.DataFrame(deciding, columns=DETECTOR))
            self._examples = [_examples_among(pd.concat([*self._examples, candidates]))]
            files = self._files | {row["sha256"]: row["file"] for row in rows}
            self._files = {photo: files[photo] for photo in self.shown_photos}
        return table

    @property
    def shown_photos(self) -> set[str]:
        return {photo for table in self._examples for photo in table["sha256"]}

    def shares(self) -> Table:
        rows = [counts.merge(pd.DataFrame(self._facts.values())) for counts in self._counts]
        table = rows[0].assign(share=rows[0]["showing"] / rows[0]["photos"]) if rows else pd.DataFrame()
        return table.reindex(columns=SearchSettings.tables["search_shares"])

    def examples(self, image_of: Callable[[str, str], Image.Image] | None) -> Table:
        """`image_of` takes an image's SHA-256 and its file. Without it, they have no pictures."""
        rows = [row for table in self._examples for row in table.to_dict("records")]
        if image_of:
            for row in rows:
                row["picture"] = _ringed(image_of(row["sha256"], self._files[row["sha256"]]), row["x"], row["y"])
        return pd.DataFrame(rows, columns=SearchSettings.tables["search_examples"])


def unread_note(names: list[str]) -> str:
    return f"The search leaves out {counted(len(names), 'file')} that cannot be read as an image: {listed(names)}."


def _examples_among(rows: Table) -> Table:
    kept: list[Table] = []
    for _, of_detector in rows.groupby(DETECTOR, sort=False):
        of_detector = of_detector.drop_duplicates("sha256").sort_values(["presence", "sha256"], ascending=False)
        above = of_detector[of_detector["shows"]]
        below = of_detector[~of_detector["shows"]]
        kinds = {"strongest": above[:IN_A_ROW], "weakest found": above[IN_A_ROW:][-IN_A_ROW:]}
        kept += (part.assign(kind=kind) for kind, part in (kinds | {"nearly found": below[:IN_A_ROW]}).items())
    return pd.concat(kept)


def _ringed(photo: Image.Image, x: float, y: float) -> Pixels:
    image = Image.fromarray(framed(photo, None))
    scale = LONGEST_SIDE / max(image.size)
    image = image.resize((max(1, round(image.width * scale)), max(1, round(image.height * scale))))
    if not math.isnan(x):
        centre = x * image.width, y * image.height
        ImageDraw.Draw(image).circle(centre, RING_RADIUS * min(image.size), outline=RING, width=3)
    return np.asarray(image)
