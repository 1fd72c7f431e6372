"""The release check: every rejected concept must be shown to be below its minimum."""

from pathlib import Path

from robust_tcav.messages import StudyError, listed
from robust_tcav.study.schema import Study

FAILED = 3  # as an exit status: 1 is an error in the run, and 2 one in the command


def require_rejections(study: Study) -> None:
    """A check of nothing would always pass."""
    if not any(target.rejects for model in study.models for target in study.question(model).classes.values()):
        raise StudyError("--fail-on-rejected has nothing to check. Give a class rejects: [CONCEPT].")


def check_release(expectations_file: Path) -> tuple[bool, str]:
    from robust_tcav.tables import read_table

    table = read_table(expectations_file).query("expectation == 'rejects'")
    rows = table.drop_duplicates(["model", "class", "concept"]).to_dict("records")
    words = {"above": "is above the minimum", "inconclusive": "is inconclusive"}
    failures = [
        f"“{row['concept']}” for “{row['class']}” in {row['model']} {words[row['outcome']]}"
        for row in rows
        if row["outcome"] != "below"
    ]
    if failures:
        return False, f"Release check failed: {listed(failures, 20)}."
    models = listed(list(table["model"].unique()))
    return True, f"Release check passed: every rejected concept is shown to be below its minimum in {models}."
