"""The report as one HTML file."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from robust_tcav.audit.judgements import RESULTS, side_by_side
from robust_tcav.core.tables import QUESTION, Table, leading_series
from robust_tcav.demos import DEMOS
from robust_tcav.demos.base import report_of
from robust_tcav.experiments.reporting import MOST_GALLERIES
from robust_tcav.images.image import InputImage
from robust_tcav.images.selection import Selection
from robust_tcav.report.advice import find_advice
from robust_tcav.report.as_seen import as_seen
from robust_tcav.report.card_pictures import Pictures
from robust_tcav.report.catalogue import FIGURES
from robust_tcav.report.deck import Deck
from robust_tcav.report.experiments import experiment_sections
from robust_tcav.report.headlines import headlines
from robust_tcav.report.inlining import inline_figures
from robust_tcav.report.overview import overviews
from robust_tcav.report.record import Record
from robust_tcav.report.short_answer import MOST_LINES, ShortAnswer
from robust_tcav.report.templates import templates
from robust_tcav.report.word_crops import word_crops
from robust_tcav.tcav.sentences import find_answers

MOST_ROWS = 4000  # of one table in the page
MOST_WARNINGS = 2  # that are not folded away


def render_report(
    record: Record,
    short: ShortAnswer,
    pictures: Pictures,
    experiment_notes: Mapping[str, list[str]],
    figures: Mapping[str, Path],
    table_names: list[str],
) -> tuple[str, str]:
    """The page, and the answers as plain text."""
    tables = short.tables
    environment = templates()
    answers = find_answers(tables["summary"])
    advice = find_advice(record, tables)
    further = [
        f"{name}: {text}" for name, texts in experiment_notes.items() for text in texts if text not in short.warnings
    ]
    further += (f"{item.title}. {item.text}" for item in advice)
    erased = tables["reliance"].set_index([*QUESTION, "layer"]).to_dict("index") if "reliance" in tables else {}
    by_class = defaultdict(list)
    for number, answer in enumerate(answers):
        by_class[answer.model, answer.target_class].append((number, answer))
    summary = tables["summary"] if len(tables["summary"]) <= MOST_ROWS else leading_series(tables["summary"])
    inlined = {name: file for name, file in figures.items() if FIGURES[name].is_inlined}
    page = environment.get_template("page.html").render(
        record=record,
        settings=record.settings,
        classes=[
            (row, by_class[row["model"], row["class"]])
            for row in tables["classes"].to_dict("records")
            if (row["model"], row["class"]) in by_class
        ],
        leading=answers[0].layers[0] if answers else None,
        short=short,
        headlines=headlines(short, record.settings.study_file),
        deck=Deck(short.cards, pictures, is_a_study=True),
        erased=erased,
        notes=short.notes,
        word_crops=word_crops(record),
        as_seen=as_seen(record) if record.settings.photos else [],
        withholds_scans=record.settings.photos and any(map(record.withholds, _images_of(record))),
        expectations=side_by_side(tables),
        results=RESULTS,
        comparisons=_worth_showing(tables["comparisons"])[:MOST_ROWS].to_dict("records"),
        advice=advice,
        chapters=experiment_sections(record, tables, experiment_notes),
        overviews=overviews(answers),
        summary=summary[:MOST_ROWS].to_dict("records"),
        summary_rows=len(tables["summary"]),
        most_rows=MOST_ROWS,
        most_warnings=MOST_WARNINGS,
        most_verdicts=MOST_LINES,
        most_galleries=MOST_GALLERIES,
        demos=[
            (environment.get_template(f"demos/{name}/report.html").module, findings)
            for name in DEMOS
            if (report := report_of(name)) and (findings := report.findings(tables))
        ],
        figures={
            name: {"entry": FIGURES[name], "target": figures[name], "image": image}
            for name, image in inline_figures(inlined).items()
        },
        targets=figures,
        photo_sets={name: list(_photo_sets(model.photos)) for name, model in record.models.items()},
        table_names=table_names,
    )
    return page, short.long_text(further)


def _images_of(record: Record) -> Iterator[InputImage]:
    for model in record.models.values():
        yield from model.photos.images().values()


def _worth_showing(comparisons: Table) -> Table:
    """None in a study of plain folders that share no image."""
    has_design = comparisons[["match", "group", "concept_predicted"]].notna().any(axis=1)
    return comparisons[has_design | (comparisons.filter(like="left_out") > 0).any(axis=1)]


def _photo_sets(selection: Selection) -> Iterator[dict[str, Any]]:
    """Each set's size and a digest of its content, with the negative sets of one size taken together."""
    groups = defaultdict(list)
    for role, name, size, _, photos in selection.photo_sets():
        groups[role, name, size].append(photos.files)
    for (role, name, size), sets in groups.items():
        photos_text = "".join(f"{photo}\n" for photo in sorted({photo for files in sets for photo in files}))
        count = f"{len(sets)} × {size}" if size else len(sets[0])
        yield {"role": role, "name": name, "count": count, "sha256": hashlib.sha256(photos_text.encode()).hexdigest()}
