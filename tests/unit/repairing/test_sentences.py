import pandas as pd
import pytest

from robust_tcav.repairing.sentences import repair_lines

GOOD = {
    "accuracy": (0.9, 0.9),
    "mean accuracy": (0.9, 0.9),
    "worst group": (0.3, 0.85),
    "stamp answers": (0.6, 0.02),
    "stamp log-odds": (6, 0.1),
    "expected reliance": (4, 3),
}
TRIALS = pd.DataFrame([{"repair_method": "erase", "layer": "l", "rank": 8, "steps": 20, "saved_as": "m.keras"}])


def lines(**changed):
    measures = GOOD | {name.replace("_", " ").replace("log odds", "log-odds"): own for name, own in changed.items()}
    table = pd.DataFrame([(name, *own) for name, own in measures.items()], columns=["measure", "before", "after"])
    table = table.assign(change=table["after"] - table["before"], concept="logo", photos=50, **{"class": "sea"})
    return list(
        repair_lines(table.assign(change_low=table["change"] - 0.05, change_high=table["change"] + 0.05), TRIALS)
    )


@pytest.mark.parametrize(
    ("changed", "first"),
    [
        ({}, "The repair helped: the worst group's accuracy went from 30% to 85%."),
        ({"stamp_log_odds": (6, 4)}, "The repair helped only in part"),
        ({"worst_group": (0, 0), "stamp_log_odds": (6, 5)}, "The repair did not help"),
        ({"worst_group": (0, 0), "mean_group_accuracy": (0.75, 0.5)}, "The repair did not help"),
        ({"worst_group": (0.9, 0.87)}, "The repair did not help"),
        ({"worst_group": (1, 1)}, "The repair helped: most of the effect of logo is gone."),
        ({"other_answers_kept": (1, 0.9)}, "The repair changed the answer for 5 of 50 photos of other things."),
        ({"worst_group": (0.8, 0.5)}, "The repair did not help"),
        ({"mean_accuracy": (0.9, 0.87)}, "The repair cost accuracy."),
        ({"accuracy": (0.9, 0.8)}, "The repair cost accuracy."),
        ({"expected_reliance": (4, 1)}, "The repair weakened an expected concept"),
    ],
)
def test_bad_news_comes_first(changed, first):
    assert lines(**changed)[0].startswith(first)


def test_it_says_what_is_left():
    assert lines()[2].startswith("What is left: pasting logo changes 1 of 50 answers, against 30 before.")
