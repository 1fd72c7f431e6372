"""What a repair did, in words. Bad news comes first."""

from collections.abc import Iterator

from robust_tcav.core.messages import counted, listed
from robust_tcav.core.tables import Row, Table
from robust_tcav.reliance.sentences import fold
from robust_tcav.repairing import settings as measures

COSTLY = 0.02  # of accuracy: a fall of this size is told even where it may be chance
SMALL = 0.5  # in log-odds: a concept with less effect was no shortcut
KEPT = 0.5  # of an expected concept's reliance
TESTS = {"stamp": "pasting {}", "edit": "applying {}", "cover": "covering {}", "pair": "{} in its own pairs"}

News = tuple[bool, str]  # whether it is bad, and its text


def repair_lines(table: Table, trials: Table, folder: str = "") -> Iterator[str]:
    """Both tables hold one model's rows. `folder` is the report's."""
    rows = {measure: of_measure.to_dict("records") for measure, of_measure in table.groupby("measure", sort=False)}
    effects = [row for test in TESTS for row in rows.get(f"{test} log-odds", ())] + rows.get(measures.REMOVED, [])
    expected = rows.get(measures.EXPECTED, [])
    weakened = [row for row in expected if row["before"] > SMALL and row["after"] < KEPT * row["before"]]
    news = [_verdict(rows, effects), _accuracy(rows), *map(_other_answers, rows.get(measures.SAME_ANSWER, ()))]
    news += ((True, f"The repair weakened an expected concept: {_reliance(row)}.") for row in weakened)
    yield from (line for _, line in sorted(news, key=lambda item: not item[0]))
    for test, edit in TESTS.items():
        for answers, effect in zip(rows.get(f"{test} answers", ()), rows.get(f"{test} log-odds", ()), strict=True):
            yield f"What is left: {edit.format(answers['concept'])} {_changes(answers, effect)}."
    yield from (f"What is left: {_reliance(row)}, at {row['layer']}." for row in rows.get(measures.REMOVED, ()))
    if not effects:
        yield "What is left of the concepts could not be measured."
    yield from (f"Expected: {_reliance(row)}." for row in expected if row not in weakened)
    for chosen in trials.dropna(subset="saved_as").to_dict("records"):
        yield _what_was_done(chosen) + (f" The model is {folder}/{chosen['saved_as']}." if folder else "")


def _verdict(rows: dict[str, list[Row]], effects: list[Row]) -> News:
    """A ruined model loses every effect. So a smaller effect counts only if the groups are no less accurate."""
    worst = rows.get(measures.WORST_GROUP, [])
    accuracies = [*worst, *rows.get(measures.MEAN_GROUP, rows[measures.MEAN_ACCURACY])]
    halved = [row for row in effects if abs(row["before"]) > max(SMALL, 2 * abs(row["after"]))]
    halved = [row for row in halved if row["change_low"] > 0 or row["change_high"] < 0]
    is_partial = any(abs(row["after"]) > max(SMALL, abs(row["before"]) / 2) for row in effects)
    helped = "The repair helped only in part" if is_partial else "The repair helped"
    change = "".join(f" worst group's accuracy went {_shares(row)}." for row in worst)
    if any(row["change_low"] > 0 for row in worst):
        return False, f"{helped}: the{change}"
    if halved and not any(map(_fell, accuracies)):
        concepts = listed([*dict.fromkeys(row["concept"] for row in halved)])
        return False, f"{helped}: most of the effect of {concepts} is gone." + (f" The{change}" if worst else "")
    return True, "The repair did not help, as far as these photos show" + (f": the{change}" if worst else ".")


def _accuracy(rows: dict[str, list[Row]]) -> News:
    [mean] = rows[measures.MEAN_ACCURACY]
    hurt = [f"{row['class']} {_shares(row)}" for row in rows[measures.ACCURACY] if row["change_high"] < 0]
    is_costly = _fell(mean) or bool(hurt)
    text = f"{'The repair cost accuracy. ' * is_costly}On the photos as they are, mean accuracy went {_shares(mean)}"
    text += f" ({listed(hurt, 3)})." if hurt else "."
    groups = (f" With each group counted equally, it went {_shares(row)}." for row in rows.get(measures.MEAN_GROUP, ()))
    return is_costly, text + "".join(groups)


def _other_answers(row: Row) -> News:
    changed = round(-row["change"] * row["photos"])
    photos = counted(int(row["photos"]), "photo")
    return _fell(row), f"The repair changed the answer for {changed} of {photos} of other things."


def _fell(row: Row) -> bool:
    return bool(round(row["change"], 9) <= -COSTLY or row["change_high"] < 0)


def _shares(row: Row) -> str:
    return f"from {row['before']:.0%} to {row['after']:.0%}"


def _changes(answers: Row, effect: Row) -> str:
    before, after = (round(answers[side] * answers["photos"]) for side in ("before", "after"))
    counts = f"changes {after} of {counted(int(answers['photos']), 'answer')}, against {before} before"
    return f"{counts}. It moves the odds of {effect['class']} {fold(effect['after'])}, against {fold(effect['before'])}"


def _reliance(row: Row) -> str:
    numbers = f"from {row['before']:z.1f} to {row['after']:z.1f}".replace("-", "−")
    return f"the reliance of {row['class']} on {row['concept']} went {numbers}"


def _what_was_done(trial: Row) -> str:
    directions = f"{counted(int(trial['rank']), 'direction')} at {trial['layer']}"
    steps = counted(int(trial["steps"]), "step")
    if trial["repair_method"] == "constrain":
        return f"The later layers were tuned for {steps} to ignore {directions}."
    return f"It erased {directions}" + (
        f", and tuned the later layers for {steps}." if trial["steps"] else ", with no tuning."
    )
