"""What a repair did, in three lines: what is left, what it cost, and whether the new model passes."""

import math
from collections.abc import Iterator

from robust_tcav.audit.release import PASS
from robust_tcav.core.messages import listed
from robust_tcav.core.tables import Row, Table
from robust_tcav.reliance.effect_sizes import LARGE, RELIES
from robust_tcav.repairing import settings as measures
from robust_tcav.repairing.verdict import Remainder, remainders, rows_for
from robust_tcav.steps.section import NewModel

MORE = 0.1  # of the gap: a concept whose effect grows by so much is leaned on more
UNSURE = 0.05  # of the gap: an interval that allows so much more than the estimate is told too
MOST_TOLD = 2  # removed concepts that get a sentence each
KEPT = 0.5  # of an expected concept's effect


def repair_lines(table: Table, trials: Table, folder: str = "") -> list[str]:
    """Both tables hold one model's rows. `folder` is the report's."""
    remaining = remainders(table)
    told = [_what_is_left_of_many(remaining)] if len(remaining) > MOST_TOLD else map(_what_is_left, remaining)
    left = " ".join([*told, *_other_concepts(table)])
    lines = [left or "What is left of the concepts was not measured.", _accuracy(table)]
    for row in rows_for(table, measures.NOT_SAVED):
        return [f"The tuned model is no better, so the original is kept: {row['reason']}.", *lines]
    return [*lines, _release(table) + "".join(_files(trials, folder))]


def new_model(table: Table, trials: Table, folder: str) -> NewModel:
    """The same in short, for the top of the report."""
    for row in rows_for(table, measures.NOT_SAVED):
        return NewModel(None, f"The repair did not help, so the original is kept: {row['reason']}.")
    [row] = rows_for(table, measures.RELEASE)
    [files] = trials.dropna(subset="saved_as").to_dict("records")
    file = files["weights_saved_as"] if isinstance(files["weights_saved_as"], str) else files["saved_as"]
    fate = "passes" if row["finding_after"] == PASS else f"does not pass, since {row['reason']}"
    return NewModel(
        row["finding_after"], f"The repaired model {fate}. {_accuracy(table, says_why=False)}", f"{folder}/{file}"
    )


def _what_is_left(left: Remainder) -> str:
    if math.isnan(left.before + left.after):
        return f"What is left of “{left.concept}” is unknown, since no test could read it."
    tests = "in the pixels" if left.in_pixels else "by layer tests, which only estimate it"
    if left.is_only_added:
        tests = "by the stamp or edit that it was tuned on. More may be left of the real cue"
    sizes = f"it went {_sizes(left)} of the class's gap, {tests}"
    if not left.was_used:
        return f"The original is not shown to rely on “{left.concept}”: {sizes}."
    if left.after >= left.before:
        return f"All of the effect of “{left.concept}” remains: {sizes}."
    return f"{left.after / left.before:.0%} of the effect of “{left.concept}” remains: {sizes}."


def _what_is_left_of_many(remaining: list[Remainder]) -> str:
    sizes = [
        f"“{left.concept}” is unknown"
        if math.isnan(left.before + left.after)
        else f"“{left.concept}” went {_sizes(left)}"
        for left in remaining
    ]
    text = f"As a share of the class's gap, the effect of {listed(sizes, len(sizes))}."
    doubts = {
        "Layer tests give only estimates, and measured {}.": [left for left in remaining if not left.in_pixels],
        "More may be left of the real cue of {}, since only the stamp or edit was tested.": [
            left for left in remaining if left.is_only_added
        ],
    }
    for doubt, concerned in doubts.items():
        names = "all of them" if concerned == remaining else listed([f"“{left.concept}”" for left in concerned])
        text += f" {doubt.format(names)}" if concerned else ""
    return text


def _sizes(left: Remainder) -> str:
    """A layer test errs by more than its interval, so only a pixel test gives a bound."""
    is_unsure = left.in_pixels and left.after_high > left.after + UNSURE
    bound = f" (perhaps {left.after_high:.0%})" if is_unsure else ""
    return f"from {left.before:.0%} to {left.after:.0%}{bound}"


def _other_concepts(table: Table) -> Iterator[str]:
    expected = rows_for(table, measures.EXPECTED)
    others = [row for row in (*expected, *rows_for(table, measures.OTHER)) if not math.isnan(row["after"])]
    grown = [row for row in others if row["share_after"] > row["share_before"] + MORE]
    if grown:
        is_sure = all(row["finding_after"] in LARGE for row in grown)
        yield f"The model {'now leans' if is_sure else 'may now lean'} more on {_changes(grown)}."
    elif others:
        names = [f"“{concept}”" for concept in dict.fromkeys(row["concept"] for row in others)]
        yield f"The model leans no more than before on {listed(names, 4, 'or')}."
    weakened = [
        row for row in expected if row["finding_before"] == RELIES and row["share_after"] < KEPT * row["share_before"]
    ]
    if weakened:
        yield f"The repair weakened the expected {_changes(weakened)}."


def _changes(rows: list[Row]) -> str:
    layout = "“{concept}” for “{class}” (from {share_before:.0%} to {share_after:.0%})"
    return listed([layout.format_map(row) for row in rows], 3)


def _accuracy(table: Table, says_why: bool = True) -> str:
    [mean] = rows_for(table, measures.MEAN_ACCURACY)
    parts = [f"{_shares(mean)} on the classes' images"]
    parts += [f"{_shares(row)} on the test set{_if_chance(row)}" for row in rows_for(table, measures.TEST_ACCURACY)]
    unknown = ""
    for row in rows_for(table, measures.WORST_GROUP):
        if math.isnan(row["after"]):
            reason = row["reason"] if says_why else "too few images go against the cue"
            unknown = f" The worst group is unknown: {reason}."
        else:
            parts.append(f"{_shares(row)} in the worst group")
    return f"Accuracy went {listed(parts)}.{unknown}"


def _shares(row: Row) -> str:
    return f"from {row['before']:.0%} to {row['after']:.0%}"


def _if_chance(row: Row) -> str:
    return " (no sure change)" if row["change"] and row["change_low"] <= 0 <= row["change_high"] else ""


def _release(table: Table) -> str:
    [row] = rows_for(table, measures.RELEASE)
    if row["finding_after"] == PASS:
        return "PASS: the new model passes the release check."
    return f"{row['finding_after']}: the new model does not pass the release check, since {row['reason']}."


def _files(trials: Table, folder: str) -> Iterator[str]:
    for row in trials.dropna(subset="saved_as").to_dict("records") if folder else ():
        yield f" It is {folder}/{row['saved_as']}."
        if isinstance(row["weights_saved_as"], str):
            yield f" Your own code can load {folder}/{row['weights_saved_as']}."
