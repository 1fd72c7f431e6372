"""Two reports side by side."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from robust_tcav.core.messages import StudyError, cause_of, counted, listed, suggest
from robust_tcav.core.tables import Table, leading_series, read_table
from robust_tcav.report.answers import alignment_text
from robust_tcav.scores.changes import ANSWER, MEASURES, accuracy_changes, alignment_changes

QUESTION = "{model}: “{concept}” for “{class}”"
NEEDED = {
    "summary": [*ANSWER, *MEASURES[:-1]],
    "classes": ["model", "class", "photos", "correct"],
    "photos": ["model", "role", "set", "sha256"],
    "expectations": [*ANSWER, "outcome", "min_alignment"],
}


@dataclass(frozen=True)
class Report:
    answers: Table
    classes: Table
    photos: Table

    def renamed(self, model: str) -> "Report":
        return Report(*(table.assign(model=model) for table in vars(self).values()))


def compare_reports(old_path: Path, new_path: Path) -> tuple[Table, str]:
    """The table of all answers, and what changed in words."""
    old, new = _read(old_path), _read(new_path)
    if old.answers["model"].nunique() == new.answers["model"].nunique() == 1:  # a release may have its own name
        old = old.renamed(new.answers["model"].iloc[0])
    table = alignment_changes(old.answers, new.answers)
    if table["status"].str.startswith("only").all():
        known = [listed(sorted(set(each.answers["model"] + " at " + each.answers["layer"]))) for each in (old, new)]
        both = f"the old has {known[0]}, and the new {known[1]}"
        raise StudyError(f"The reports share no model, class, concept and layer: {both}.")
    paragraphs = [*_alignments(table), *_results(table, old, new), *_caveats(table, old, new)]
    paragraphs += _other_settings(old, new)
    return table, "\n\n".join(paragraphs)


def _read(path: Path) -> Report:
    """From a report's folder, a file in it, or its name."""
    folders = [path, Path("reports", path), *(path.parents[:2] if path.exists() else ())]
    if not (found := [each / "tables" for each in folders if (each / "tables" / "summary.csv").is_file()]):
        names = [str(file.parents[1]) for file in sorted(Path("reports").glob("*/tables/summary.csv"))]
        offer = suggest(str(path), names) if names else ""
        raise StudyError(f"{path} is not a report: give a folder that has tables/summary.csv. {offer}".strip())
    tables = {}
    for name, columns in NEEDED.items():
        if (file := found[0] / f"{name}.csv").exists():
            try:
                table = read_table(file)
                tables[name] = table[[*columns, *table.columns.intersection(["gradient"])]]  # older reports lack it
            except (KeyError, ValueError) as error:
                raise StudyError(f"{file} is not as a run wrote it ({cause_of(error)}). Run its study again.") from None
        else:
            tables[name] = pd.DataFrame(columns=columns, dtype=str)
    answers = leading_series(tables["summary"]).merge(tables["expectations"], how="left")
    return Report(answers, tables["classes"], tables["photos"])


def _interval(row: dict[str, Any], key: str) -> str:
    return alignment_text({f"alignment{end}": row[key + end] for end in ("", "_low", "_high")})


def _alignments(table: Table) -> Iterator[str]:
    changed, steady = (table[table["status"] == status] for status in ("changed", "within uncertainty"))
    total = counted(len(changed) + len(steady), "answer")
    lines = [f"{len(changed)} of {total} changed by more than their uncertainty."]
    for row in changed.sort_values("change", key=abs, ascending=False, kind="stable").to_dict("records"):
        lines += [
            f"  {QUESTION.format_map(row)} at {row['layer']}",
            f"    old     {_interval(row, 'old_alignment')}, {row['old_verdict']}",
            f"    new     {_interval(row, 'new_alignment')}, {row['new_verdict']}",
            f"    change  {_interval(row, 'change')}",
        ]
    yield "\n".join(lines)
    flips = steady[steady["old_verdict"] != steady["new_verdict"]]
    layout = " at {layer}: from {old_verdict} to {new_verdict}"
    yield from _block("These have another verdict, but a change within the uncertainty:", flips, QUESTION + layout)


def _results(table: Table, old: Report, new: Report) -> Iterator[str]:
    judged = table.dropna(subset=["old_outcome", "new_outcome"]).drop_duplicates(ANSWER[:3])
    moved = judged[judged["old_outcome"] != judged["new_outcome"]]
    yield from _block("Against the minimum alignment:", moved, QUESTION + ": from {old_outcome} to {new_outcome}")
    layout = "{model}: “{class}” from {correct_old:.0f} of {photos_old} right to {correct_new:.0f} of {photos_new}"
    yield from _block("Accuracy changed by more than chance:", accuracy_changes(old.classes, new.classes), layout)


def _caveats(table: Table, old: Report, new: Report) -> Iterator[str]:
    for status, heading in {
        "only in old": "Only the old report has:",
        "only in new": "Only the new report has:",
        "not comparable": "These have another method in each report, or no alignment in one:",
    }.items():
        yield from _block(heading, table[table["status"] == status], QUESTION + " at {layer}")
    before, after = (each.photos.groupby(["model", "role", "set"])["sha256"].agg(frozenset) for each in (old, new))
    shared = before.index.intersection(after.index)
    if sets := list(dict.fromkeys(f"the {key[1]} set “{key[2]}”" for key in shared if before[key] != after[key])):
        yield f"Warning: the reports have different photos in {listed(sets)}, so a change may not be the model's."


def _other_settings(old: Report, new: Report) -> Iterator[str]:
    for setting, before, after, keys in (
        ("gradient", old.classes, new.classes, ["model"]),
        ("min_alignment", old.answers, new.answers, ANSWER),
    ):
        if setting in before and setting in after:
            both = before.dropna(subset=setting).merge(after.dropna(subset=setting), on=keys)
            pairs = both[[f"{setting}_x", f"{setting}_y"]].drop_duplicates().to_numpy()
            if changes := [f"from {one} to {other}" for one, other in pairs if one != other]:
                yield f"Warning: {setting} went {listed(changes)}, so a change may not be the model's."


def _block(heading: str, rows: Table, layout: str) -> Iterator[str]:
    if len(rows):
        yield "\n  ".join([heading, *(layout.format_map(row) for row in rows.to_dict("records"))])
