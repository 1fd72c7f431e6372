"""The report's section for each experiment."""

import string
from collections.abc import Callable, Mapping
from itertools import islice
from typing import Any

import pandas as pd

from robust_tcav.core.tables import Table, Tables, leading_series
from robust_tcav.experiments.reporting import MOST_GALLERIES
from robust_tcav.images.decoding import as_image
from robust_tcav.images.private_scans import stand_in
from robust_tcav.report.as_seen import thumbnail
from robust_tcav.report.catalogue import FIGURES, figures_for
from robust_tcav.report.inlining import data_address
from robust_tcav.report.record import Record
from robust_tcav.steps.section import Gallery
from robust_tcav.study.steps import section_of

PHOTOS_IN_A_ROW = 8


class _Cells(string.Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        return "–" if pd.isna(value) else format(value, format_spec)


def _series(table: Table) -> str:
    sizes = " or ".join(map(str, sorted(set(table.get("negative_size", ()))))) if "against" not in table else ""
    start = f"The method {table['method'].iloc[0]}" if "method" in table else "The results"
    return f"{start} with {sizes} negatives" if sizes else start


def experiment_sections(
    record: Record, tables: Tables, notes: Mapping[str, list[str]]
) -> dict[str, list[dict[str, Any]]]:
    """By chapter: find, fix and experiments. `notes` has an entry for each step that ran."""
    images = {photo: image for model in record.models.values() for photo, image in model.photos.images().items()}

    def source_of(photo: str) -> str:
        return data_address(as_image(stand_in())) if record.withholds(images[photo]) else thumbnail(images[photo])

    figures = figures_for(tables, record.settings.photos)
    sections: dict[str, list[dict[str, Any]]] = {"find": [], "fix": [], "experiments": []}
    for name, own_notes in notes.items():
        section = section_of(name)
        galleries = islice(section.galleries(tables), MOST_GALLERIES + 1)  # one more tells that there are more
        table = leading_series(tables[section.table]) if section.table else pd.DataFrame()
        columns = {key: f"{{{key}}}" for key in ("model", "set", "class", "concept", "layer") if key in table}
        columns |= section.columns
        rows = [[_Cells().vformat(layout, (), row) for layout in columns.values()] for row in table.to_dict("records")]
        sections[section.answer.chapter if section.answer else "experiments"].append(
            {"name": name, "text": section, "notes": own_notes, "headings": list(columns), "rows": rows}
            | {"series": rows and _series(table), "figures": [key for key in figures if FIGURES[key].section == name]}
            | {
                "galleries": [_with_thumbnails(gallery, source_of) for gallery in galleries]
                if record.settings.photos
                else []
            }
        )
    return sections


def _with_thumbnails(gallery: Gallery, source_of: Callable[[str], str]) -> dict[str, Any]:
    rows = {
        heading: [
            row | {"source": source_of(row["sha256"]), "caption": caption.format_map(row)}
            for row in table.drop_duplicates("sha256").head(PHOTOS_IN_A_ROW).to_dict("records")
        ]
        for heading, (table, caption) in gallery.rows.items()
    }
    return {"title": gallery.title, "rows": rows}
