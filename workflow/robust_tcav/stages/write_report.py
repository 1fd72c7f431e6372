from pathlib import Path

from robust_tcav.core.files import read_json, remove_all, write_text
from robust_tcav.core.tables import read_table
from robust_tcav.report.advice import find_advice
from robust_tcav.report.answers import as_text, find_answers
from robust_tcav.report.expectations import find_judgements
from robust_tcav.report.notes import find_notes
from robust_tcav.report.page import render_page
from robust_tcav.report.record import Record, Settings
from robust_tcav.report.withholding import withhold_names


def run(
    output: Path,
    answers_file: Path,
    settings: Settings,
    record_file: Path,
    note_files: dict[str, Path],
    table_files: dict[str, Path],
    figures: dict[str, Path],
    leftovers: list[Path],
) -> None:
    remove_all(leftovers)  # they would pass for results of the study as it now stands
    record = Record(settings=settings, **read_json(record_file))
    if not settings.photos:
        for model in record.models.values():
            withhold_names(model.photos)
    tables = {name: read_table(path) for name, path in table_files.items()}
    answers, notes = find_answers(tables["summary"]), find_notes(record, tables)
    advice, experiment_notes = find_advice(record, tables), {name: read_json(file) for name, file in note_files.items()}
    skipped = [f"{name}: {text}" for name, texts in experiment_notes.items() for text in texts]
    write_text(answers_file, as_text(answers, notes, advice, skipped, [each.line for each in find_judgements(tables)]))
    write_text(output, render_page(record, answers, notes, advice, experiment_notes, tables, figures))
