"""The release check: every rejected concept must be shown to be below its minimum."""

from pathlib import Path

from robust_tcav.core.messages import StudyError, listed
from robust_tcav.pipeline.paths import ReportPaths
from robust_tcav.study.schema import Study

FAILED = 3  # as an exit status: 1 is an error in the run, and 2 one in the command
PARTIAL_RUN = "--fail-on-rejected needs a whole run. Leave out the options that only ask or stop early."


def require_rejections(study: Study) -> None:
    """A check of nothing would always pass."""
    if not any(target.rejects for question in study.questions() for target in question.classes.values()):
        raise StudyError("--fail-on-rejected has nothing to check. Give a class rejects: [CONCEPT].")


def forget_outcomes(report: ReportPaths) -> None:
    """So that a run which makes nothing, such as a profile's dry run, cannot pass on an earlier model's table."""
    Path(report.table("expectations")).unlink(missing_ok=True)


def check_release(report: ReportPaths) -> tuple[bool, str]:
    from robust_tcav.core.tables import read_table
    from robust_tcav.report.expectations import find_judgements

    if not Path(report.table("expectations")).exists():
        raise StudyError(PARTIAL_RUN)
    tables = {name: read_table(Path(report.table(name))) for name in ("expectations", "comparisons", "classes")}
    rejected = [each for each in find_judgements(tables) if each.kind == "rejected"]
    words = {"disagrees": "is above the minimum", "inconclusive": "is inconclusive"}
    failures = [f"{each.question} {words[each.word]}" for each in rejected if each.word in words]
    doubts = [f"  {each.question}: {doubt}" for each in rejected for doubt in each.doubts]
    models = listed(list(dict.fromkeys(each.model for each in rejected)))
    passed = f"Release check passed: every rejected concept is shown to be below its minimum in {models}."
    return not failures, "\n".join([f"Release check failed: {listed(failures, 20)}." if failures else passed, *doubts])
