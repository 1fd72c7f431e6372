"""The release check of `run`, for its exit status and its JUnit file."""

from pathlib import Path
from typing import TYPE_CHECKING

from robust_tcav.core.files import write_text
from robust_tcav.core.messages import StudyError
from robust_tcav.pipeline.paths import ReportPaths
from robust_tcav.study.schema import Study

if TYPE_CHECKING:
    from robust_tcav.audit.release import Release

FAILED = 3  # as an exit status: 1 is an error in the run, and 2 one in the command
PARTIAL_RUN = "The release check needs a whole run. Leave out the options that only ask or stop early."


def clear_junit(junit: Path) -> None:
    """Before anything can go wrong, so that an earlier run's result never stands for this one's."""
    if junit.suffix.lower() != ".xml" or junit.is_dir():
        raise StudyError(f"--junit takes a file that ends in .xml, not {junit}.")
    junit.unlink(missing_ok=True)


def prepare_check(study: Study, must_reject: bool) -> None:
    """A check of nothing would always pass, and so might an earlier model's files after a run that makes nothing."""
    classes = [target for question in study.questions() for target in question.classes.values()]
    if not any(target.rejects if must_reject else target.expectations for target in classes):
        option = "--fail-on-rejected" if must_reject else "--junit"
        raise StudyError(f"{option} has nothing to check. Give a class rejects: [CONCEPT].")
    report = ReportPaths(study.name)
    for file in (report.table("expectations"), report.answers_json):
        Path(file).unlink(missing_ok=True)


def finish_check(study: Study, junit: Path | None) -> "Release":
    from robust_tcav.audit.junit import as_junit
    from robust_tcav.audit.release import TABLES, check_release
    from robust_tcav.core.tables import read_table
    from robust_tcav.pipeline.extraction import ModelPlan

    files = {name: Path(ReportPaths(study.name).table(name)) for name in TABLES}
    if not files["expectations"].exists():
        raise StudyError(PARTIAL_RUN)
    tables = {name: read_table(file) for name, file in files.items() if file.exists()}
    thresholds = {name: study.thresholds(name) for name in study.models}
    unconfirmed = {name: ModelPlan(study, name).unconfirmed_revision() for name in study.models}
    release = check_release(tables, thresholds, unconfirmed)
    if junit:
        write_text(junit, as_junit(study.name, release))
    return release
