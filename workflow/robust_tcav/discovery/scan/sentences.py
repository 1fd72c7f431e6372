"""What a scan found, in sentences."""

import json
from collections.abc import Iterator

from robust_tcav.core.messages import listed
from robust_tcav.core.tables import Table
from robust_tcav.reliance.cards import may_rely
from robust_tcav.reliance.effect_sizes import COUNTS_AGAINST, RELIES
from robust_tcav.reliance.obstacles import NOT_SHOWN, READ_OF_WORDS
from robust_tcav.reliance.sentences import fold

MOST_WORDS = 3  # of each kind, for a class


def scan_lines(words: Table) -> Iterator[str]:
    """`words` are one model's rows of the scan table."""
    is_regression = words["right_before"].isna().all()

    def with_sizes(rows: Table) -> str:
        sizes = [f"{size:+.3g}" if is_regression else fold(size) for size in rows["reliance"]]
        return listed([f"{phrase} ({size})" for phrase, size in zip(rows["words"], sizes, strict=True)][:MOST_WORDS])

    for name, rows in words.groupby("class", sort=False):
        clauses = {"relies on": rows[rows["finding"] == RELIES], "may rely on": _likely(rows)}
        clauses["is lowered by"] = rows[rows["finding"] == COUNTS_AGAINST]
        if told := [f"{verb} {with_sizes(kept)}" for verb, kept in clauses.items() if len(kept)]:
            yield f"{name} {'. It '.join(told)}."
        else:
            yield f"{name} is not shown to rely on any of the words."
    if len(words[words["finding"] == RELIES]) or len(_likely(words)):
        yield f"Each number is how far erasing the words lowers the class's {'output' if is_regression else 'odds'}."
    if absent := list(words.loc[words["obstacle"] == NOT_SHOWN, "words"].unique()):
        yield f"The images do not show {listed(absent, last='or')}, as far as the describer can tell."


def _likely(rows: Table) -> Table:
    """Erasing reads only a part of an effect, so such an estimate may stand for a large one."""
    return may_rely(rows, READ_OF_WORDS)


def how_to_test(words: Table, shows_crops: bool) -> str | None:
    rows = words[words["finding"] == RELIES]
    if (rows := rows if len(rows) else _likely(words)).empty:
        return None
    row = rows.iloc[rows["share"].argmax()]
    phrase = json.dumps(row["words"], ensure_ascii=False)
    action = f"To test or reject a word, add a concept such as {{words: {phrase}}}."
    return f"Look at the crops in the report. {action}" if shows_crops else action
