"""Two reports side by side."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from robust_tcav.audit.changes import ANSWER, MEASURES, accuracy_changes, alignment_changes, reliance_changes
from robust_tcav.core.messages import StudyError, cause_of, counted, listed, suggest
from robust_tcav.core.tables import Row, Table, leading_series, read_table
from robust_tcav.reliance.columns import INTERVAL
from robust_tcav.reliance.findings import PIXELS
from robust_tcav.reliance.sentences import reliance_text
from robust_tcav.tcav.sentences import alignment_text

QUESTION = "{model}: “{concept}” for “{class}”"
NEEDED = {
    "summary": [*ANSWER, *MEASURES[:-1]],
    "classes": ["model", "class", "photos", "correct", "gradient"],
    "photos": ["model", "role", "set", "sha256"],
    "expectations": [*ANSWER, "outcome"],
    "reliance": [*ANSWER, *INTERVAL],
    "ranking": [*ANSWER[:3], "finding", "evidence", "min_reliance", "minimum_is_given", *INTERVAL],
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
    table = alignment_changes(old.answers, new.answers).merge(reliance_changes(old.answers, new.answers))
    if table["status"].str.startswith("only").all():
        known = [
            listed(sorted(set(report.answers["model"] + " at " + report.answers["layer"]))) for report in (old, new)
        ]
        both = f"the old has {known[0]}, and the new {known[1]}"
        raise StudyError(f"The reports share no model, class, concept and layer: {both}.")
    paragraphs = [*_reliances(table), *_alignments(table), *_results(table, old, new), *_caveats(table, old, new)]
    paragraphs += _other_settings(old, new)
    return table, "\n\n".join(paragraphs)


def _read(path: Path) -> Report:
    """From a report's folder, a file in it, or its name."""
    folders = [path, Path("reports", path), *(path.parents[:2] if path.exists() else ())]
    if not (found := [path / "tables" for path in folders if (path / "tables" / "summary.csv").is_file()]):
        names = [str(file.parents[1]) for file in sorted(Path("reports").glob("*/tables/summary.csv"))]
        offer = suggest(str(path), names) if names else ""
        raise StudyError(f"{path} is not a report: give a folder that has tables/summary.csv. {offer}".strip())
    tables = {}
    for name, columns in NEEDED.items():
        if (file := found[0] / f"{name}.csv").exists():
            try:
                tables[name] = read_table(file)[columns]
            except (KeyError, ValueError) as error:
                raise StudyError(f"{file} is not as a run wrote it ({cause_of(error)}). Run its study again.") from None
        else:
            tables[name] = pd.DataFrame(columns=columns, dtype=str).astype(
                {key: float for key in INTERVAL if key in columns}
            )
    if (answers := leading_series(tables["summary"])).empty:
        raise StudyError(f"{path} tests no concept, so it has nothing to compare. Name a component as a concept.")
    ranking = tables["ranking"].rename(columns={key: f"decided_{key}" for key in INTERVAL})
    for table in (tables["expectations"], tables["reliance"], ranking):
        answers = answers.merge(table, how="left")
    for key in INTERVAL:  # an effect in the pixels stands for every layer
        answers[key] = answers[key].mask(answers["evidence"] == PIXELS, answers[f"decided_{key}"])
    is_usual = answers["minimum_is_given"].eq(False)
    answers["min_reliance"] = answers["min_reliance"].astype(object).mask(is_usual, "the default")
    return Report(answers, tables["classes"], tables["photos"])


def _old_and_new(row: Row, as_text: Callable[[Row, str], str], measure: str, word: str, change: str) -> list[str]:
    lines = [f"    {age}     {as_text(row, f'{age}_{measure}')}, {row[f'{age}_{word}']}" for age in ("old", "new")]
    return [*lines, f"    change  {as_text(row, change)}"]


def _reliances(table: Table) -> Iterator[str]:
    """A class and concept is listed once, at the layer where it changed most."""
    if (compared := table.dropna(subset="reliance_status")).empty:
        if table[["old_reliance", "new_reliance"]].notna().any().sum() == 1:
            yield "Only one of the reports has reliance. To compare it, run the other's study again with reliance on."
        return
    order = compared.assign(steady=compared["reliance_status"] != "changed", size=-compared["reliance_change"].abs())
    questions = order.sort_values(["steady", "size"]).drop_duplicates(ANSWER[:3])
    changed = questions[~questions["steady"]]
    total = counted(len(questions), "question")
    lines = [f"Reliance changed by more than its uncertainty in {len(changed)} of {total}."]
    for row in changed.to_dict("records"):
        where = "in the pixels" if row["new_evidence"] == PIXELS else f"most at {row['layer']}"
        lines.append(f"  {QUESTION.format_map(row)}, {where}")
        lines += _old_and_new(row, reliance_text, "reliance", "finding", "reliance_change")
    yield "\n".join(lines)
    flips = questions.query("steady and old_finding != new_finding")
    layout = ": from {old_finding} to {new_finding}"
    yield from _block("These have another finding, but a change within the uncertainty:", flips, QUESTION + layout)


def _alignments(table: Table) -> Iterator[str]:
    changed, steady = (table[table["status"] == status] for status in ("changed", "within uncertainty"))
    total = counted(len(changed) + len(steady), "answer")
    lines = [f"By TCAV's alignment, {len(changed)} of {total} changed by more than their uncertainty."]
    for row in changed.sort_values("change", key=abs, ascending=False, kind="stable").to_dict("records"):
        lines.append(f"  {QUESTION.format_map(row)} at {row['layer']}")
        lines += _old_and_new(row, alignment_text, "alignment", "verdict", "change")
    yield "\n".join(lines)
    flips = steady[steady["old_verdict"] != steady["new_verdict"]]
    layout = " at {layer}: from {old_verdict} to {new_verdict}"
    yield from _block("These have another verdict, but a change within the uncertainty:", flips, QUESTION + layout)


def _results(table: Table, old: Report, new: Report) -> Iterator[str]:
    judged = table.dropna(subset=["old_outcome", "new_outcome"]).drop_duplicates(ANSWER[:3])
    moved = judged[judged["old_outcome"] != judged["new_outcome"]]
    yield from _block("Against the minimum:", moved, QUESTION + ": from {old_outcome} to {new_outcome}")
    layout = "{model}: “{class}” from {correct_old:.0f} of {photos_old} right to {correct_new:.0f} of {photos_new}"
    yield from _block("Accuracy changed by more than chance:", accuracy_changes(old.classes, new.classes), layout)


def _caveats(table: Table, old: Report, new: Report) -> Iterator[str]:
    for status, heading in {
        "only in old": "Only the old report has:",
        "only in new": "Only the new report has:",
        "not comparable": "These have another method in each report, or no alignment in one:",
    }.items():
        yield from _block(heading, table[table["status"] == status], QUESTION + " at {layer}")
    before, after = (report.photos.groupby(["model", "role", "set"])["sha256"].agg(frozenset) for report in (old, new))
    shared = before.index.intersection(after.index)
    if sets := list(dict.fromkeys(f"the {key[1]} set “{key[2]}”" for key in shared if before[key] != after[key])):
        yield f"Warning: the reports have different images in {listed(sets)}, so a change may not be the model's."


def _other_settings(old: Report, new: Report) -> Iterator[str]:
    for setting, before, after, keys in (
        ("gradient", old.classes, new.classes, ["model"]),
        ("min_reliance", old.answers, new.answers, ANSWER),
    ):
        both = before.dropna(subset=setting).merge(after.dropna(subset=setting), on=keys)
        pairs = both[[f"{setting}_x", f"{setting}_y"]].drop_duplicates().to_numpy()
        if changes := [f"from {one} to {other}" for one, other in pairs if one != other]:
            yield f"Warning: {setting} went {listed(changes)}, so a change may not be the model's."


def _block(heading: str, rows: Table, layout: str) -> Iterator[str]:
    if len(rows):
        yield "\n  ".join([heading, *(layout.format_map(row) for row in rows.to_dict("records"))])
