from pathlib import Path

from robust_tcav.core.files import read_json, remove_all, write_text
from robust_tcav.core.tables import read_table
from robust_tcav.report.page import render_report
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
    page, answers = render_report(record, tables, {name: read_json(file) for name, file in note_files.items()}, figures)
    write_text(answers_file, answers)
    write_text(output, page)
