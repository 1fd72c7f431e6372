from collections.abc import Mapping
from pathlib import Path

from robust_tcav.core.files import read_json, remove_all, write_json, write_text
from robust_tcav.core.tables import read_table
from robust_tcav.reliance.columns import EXAMPLES
from robust_tcav.report.card_pictures import Evidence, Painter, Pictures, card_pictures
from robust_tcav.report.for_programs import as_json
from robust_tcav.report.notes import Caution, find_notes
from robust_tcav.report.page import render_report
from robust_tcav.report.record import Record, Settings
from robust_tcav.report.short_answer import ShortAnswer
from robust_tcav.report.withholding import withhold_names
from robust_tcav.steps.cards import CONTRASTS
from robust_tcav.study.steps import section_of


def run(
    output: Path,
    answers_file: Path,
    json_file: Path,
    settings: Settings,
    record_file: Path,
    reliance_results: Path | None,
    note_files: dict[str, Path],
    table_files: dict[str, Path],
    long_tables: list[str],
    figures: dict[str, Path],
    leftovers: list[Path],
) -> None:
    remove_all(leftovers)  # they would pass for results of the study as it now stands
    short_tables = {name: file for name, file in table_files.items() if name not in long_tables}
    record, short = read_answer(settings, record_file, short_tables, note_files)
    pictures = read_pictures(record, short, reliance_results, note_files, output.parent)
    notes = {name: read_json(file) for name, file in note_files.items()}
    page, answers = render_report(record, short, pictures, notes, figures, list(table_files))
    write_json(json_file, as_json(settings.name, short))
    write_text(answers_file, answers)
    write_text(output, page)


def read_answer(
    settings: Settings, record_file: Path, table_files: dict[str, Path], note_files: Mapping[str, Path]
) -> tuple[Record, ShortAnswer]:
    record = Record(settings=settings, **read_json(record_file))
    if not settings.photos:
        for model in record.models.values():
            withhold_names(model.photos)
    tables = {name: read_table(path) for name, path in table_files.items()}
    notes = find_notes(record, tables)
    folder = f"reports/{settings.name}"
    notes += (Caution(text) for name, file in note_files.items() if section_of(name).answer for text in read_json(file))
    return record, ShortAnswer(tables, record.models, settings.thresholds, notes, folder, settings.unconfirmed)


def read_pictures(
    record: Record, short: ShortAnswer, reliance_results: Path | None, note_files: Mapping[str, Path], folder: Path
) -> Pictures:
    """Those of the cards. `folder` is the report's, and a step's contrasts lie beside its notes."""

    def painter_of(model: str) -> Painter:
        return Painter(record.models[model], record.models[model].photos.images(), record.settings.scans, folder)

    if not record.settings.photos:
        return {}
    with_cards = [step for step in note_files if step in short.cards]
    evidence = Evidence(
        short.ranking,
        read_json(reliance_results / EXAMPLES) if reliance_results else (),
        {step: read_json(note_files[step].with_name(f"{CONTRASTS}.json")) for step in with_cards},
    )
    return card_pictures(short.cards, evidence, painter_of)
