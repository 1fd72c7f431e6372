"""The photos that an experiment points out, with their file names."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path

import pandas as pd
from PIL import Image

from robust_tcav.images.decoding import decode
from robust_tcav.images.framing import Framing
from robust_tcav.report.inlining import data_address
from robust_tcav.report.record import Record
from robust_tcav.tables import leading_series

THUMBNAIL = Framing(112, 112, 3, "pad")
IN_A_ROW = 8
MOST_GALLERIES = 10  # of an experiment, so that the report can be mailed


@dataclass(frozen=True)
class Thumbnail:
    source: str
    file: str
    caption: str
    flagged: bool


@dataclass(frozen=True)
class Gallery:
    title: str
    rows: dict[str, list[Thumbnail]]  # by heading


class Galleries:
    def __init__(self, record: Record, tables: Mapping[str, pd.DataFrame]) -> None:
        self._tables = tables
        self._paths = {photo: path for model in record.models.values() for photo, path in model.photos.paths().items()}

    def of(self, experiment: str) -> list[Gallery]:
        """One more than are shown, if there are more."""
        makers = {"leave_one_out": self._influential, "retrain": self._taken}
        return list(islice(makers[experiment](), MOST_GALLERIES + 1)) if experiment in makers else []

    def _influential(self) -> Iterator[Gallery]:
        refits = leading_series(self._tables["leave_one_out"]).dropna(subset="cosine")
        refits = refits.assign(change=refits["score"] - refits["original_score"], flagged=False)
        by_concept = dict(list(refits.groupby(["model", "concept"])))
        fits = leading_series(self._tables["leave_one_out_fit"]).dropna(subset="fit")
        concepts = list(fits.groupby(["model", "concept"], sort=False))
        if len(concepts) > MOST_GALLERIES:
            concepts.sort(key=lambda concept: concept[1]["fit"].min())
        for (model, concept), fit in concepts:
            own = by_concept.get((model, concept), refits[:0])
            worst = fit.assign(flagged=fit["fit"] < 0).sort_values("fit", kind="stable")
            turning = own.sort_values("cosine", kind="stable")
            moving = own[own["change"] != 0].sort_values("change", key=abs, ascending=False, kind="stable")
            rows = {
                "They fit the concept least": self._row(worst, "margin {fit:+.2f}"),
                "Without one, the CAV turns most": self._row(turning, "{role}; cosine {cosine:.3f} at {layer}"),
                "Without one, the score moves most": self._row(moving, "{role}; {change:+.2f} for {class} at {layer}"),
            }
            yield Gallery(f"{concept}, in {model} (method {fit['method'].iloc[0]})", rows)

    def _taken(self) -> Iterator[Gallery]:
        photos = leading_series(self._tables["retrain_photos"]).dropna(subset="original_margin")
        for (model, name, concept), rows in photos.groupby(["model", "class", "concept"], sort=False):
            layer = rows["layer"].unique()[rows["layer"].nunique() // 2]
            ranked = rows[rows["layer"] == layer].assign(flagged=rows["is_added"]).sort_values("original_margin")
            ranked["after"] = ranked["is_added"].map({True: "added; ", False: ""})
            caption = "{after}{original_margin:+.3g}, then {margin:+.3g}"
            sides = {
                "Taken for the concept most firmly": self._row(ranked[ranked["original_margin"] > 0][::-1], caption),
                "Rejected most firmly": self._row(ranked[ranked["original_margin"] <= 0], caption),
            }
            yield Gallery(f"{concept} for {name}, in {model} at {layer} (method {rows['method'].iloc[0]})", sides)

    def _row(self, rows: pd.DataFrame, caption: str) -> list[Thumbnail]:
        return [
            Thumbnail(
                thumbnail(self._paths[row["sha256"]], row["sha256"]),
                row["file"],
                caption.format_map(row),
                row["flagged"],
            )
            for row in rows.drop_duplicates("sha256").head(IN_A_ROW).to_dict("records")
        ]


@cache
def thumbnail(path: Path, photo: str) -> str:
    return data_address(Image.fromarray(decode(path, photo, THUMBNAIL)), "jpeg")
