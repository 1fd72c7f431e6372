"""The release check: a model must work, and the effect of every rejected concept must be shown to be small."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from robust_tcav.audit.judgements import RESULTS, find_judgements
from robust_tcav.backends.outputs import NUMBERS
from robust_tcav.core.messages import counted, listed
from robust_tcav.core.tables import Row, Table, Tables
from robust_tcav.reliance.thresholds import Thresholds, ThresholdsByModel

PASS, FAIL, INCONCLUSIVE = RESULTS.values()
# That it reads. expectations.py makes the first, tcav/tables.py the next two, and reliance/ the others.
TABLES = ("expectations", "comparisons", "classes", "ranking", "gaps")
LUCK = 0.005  # how often a model that guesses may seem to do better


@dataclass(frozen=True)
class Check:
    model: str
    kind: str  # rejected, expected, accuracy, chance, answers, minimum or revision
    demand: str
    result: str
    finding: str
    failure: str  # in a few words, for the list of what did not pass
    doubts: tuple[str, ...] = ()
    is_repeat: bool = False  # of the check of the model's other class

    @property
    def decides(self) -> bool:
        return self.kind != "expected"

    @property
    def line(self) -> str:
        return " ".join([f"{self.result}: {self.model} {self.demand}.", self.finding, *self.doubts])


@dataclass(frozen=True)
class Release:
    checks: list[Check]

    @property
    def result(self) -> str | None:
        """None where no concept is rejected, since a check of nothing would always pass."""
        results = {check.result for check in self.checks if check.decides}
        return next((result for result in (FAIL, INCONCLUSIVE, PASS) if result in results), None)

    @property
    def passed(self) -> bool:
        return self.result == PASS

    @property
    def lines(self) -> list[str]:
        """Those that did not pass come first. That a model works goes without saying."""
        checks = [check for check in self.checks if check.result != PASS or check.kind in ("expected", "rejected")]
        return [check.line for check in sorted(checks, key=lambda check: check.result == PASS) if not check.is_repeat]

    @property
    def text(self) -> str:
        deciding = [check for check in self.checks if check.decides and not check.is_repeat]
        if not self.passed:
            return f"Release check failed: {listed([check.failure for check in deciding if check.result != PASS], 20)}."
        models = listed(list(dict.fromkeys(check.model for check in deciding)))
        return f"Release check passed: the effect of every rejected concept is small in {models}."


def check_release(tables: Tables, thresholds: ThresholdsByModel, unconfirmed: Mapping[str, str | None]) -> Release:
    """`unconfirmed` has the revisions of the models for which the hub could not be asked for a newer one."""
    checks = []
    judgements = find_judgements(tables)
    failed = {
        (judgement.model, judgement.concept)
        for judgement in judgements
        if (judgement.kind, judgement.word, judgement.is_mirrored) == ("rejected", "disagrees", False)
    }
    for judgement in judgements:
        result = RESULTS[judgement.word]
        failure = f"{judgement.question} is {'above the minimum' if result == FAIL else 'inconclusive'}"
        is_repeat = (
            judgement.kind == "rejected" and judgement.is_mirrored and (judgement.model, judgement.concept) in failed
        )
        doubts = tuple(judgement.doubts)
        checks.append(
            Check(
                judgement.model, judgement.kind, judgement.demand, result, judgement.finding, failure, doubts, is_repeat
            )
        )
    for model in dict.fromkeys(check.model for check in checks if check.decides):
        classes = tables["classes"][tables["classes"]["model"] == model]
        checks += working_checks(model, classes, tables["gaps"], thresholds[model])
        if revision := unconfirmed.get(model):
            finding = f"The hub did not answer. Check the connection, or test this copy with revision: {revision}."
            demand = "should be the hub's current one"
            failure = f"{model} may be outdated"
            checks.append(Check(model, "revision", demand, INCONCLUSIVE, finding, failure))
    return Release(checks)


def working_checks(model: str, classes: Table, gaps: Table, thresholds: dict[str, Thresholds]) -> Iterator[Check]:
    """Whether the model works at all. `classes` has its rows alone."""
    yield from _works(model, classes, thresholds)
    keys = ["model", "class", "head"]
    chances = gaps.drop_duplicates(keys)  # chance is the same for all of a class's concepts
    yield from _beats_chance(model, classes.merge(chances, on=keys), thresholds)


def _works(model: str, classes: Table, thresholds: dict[str, Thresholds]) -> Iterator[Check]:
    """A broken model relies on nothing, and so would pass."""
    rejecting = classes[[bool(thresholds[name].rejected) for name in classes["class"]]]
    head = classes["head"].iloc[0]
    answers = classes["only_answer"]  # what the model answers to every image, or NaN if its answers vary
    if head in ("sigmoids", *NUMBERS):  # one output can be dead while another varies
        stuck = rejecting["only_answer"].dropna()
    else:
        stuck = answers if answers.nunique(dropna=False) == 1 and answers.notna().all() else answers[:0]
    for name in rejecting["class"] if head == "regression" else ():
        if thresholds[name].min_reliance is None:
            demand = f"should have a minimum for “{name}”"
            finding = "It is a number, so set min_reliance in its units."
            yield Check(model, "minimum", demand, INCONCLUSIVE, finding, f"“{name}” in {model} needs min_reliance")
    if len(stuck):
        fact = f"answers “{stuck.iloc[0]}” to every image"
        finding = f"It {fact}. If that is right for all of them, add a class that it should answer differently."
        yield Check(model, "answers", "should give more than one answer", FAIL, finding, f"{model} {fact}")
    else:
        yield Check(model, "answers", "should give more than one answer", PASS, "Its answers vary.", "")
    for row in classes.dropna(subset="correct").to_dict("records"):
        if minimum := thresholds[row["class"]].min_accuracy:
            fact = f"gets {row['correct']:.0f} of the {counted(row['photos'], 'image')} of “{row['class']}” right"
            result = PASS if row["correct"] / row["photos"] >= minimum else FAIL
            demand = f"should get {100 * minimum:g}% of “{row['class']}” right"
            yield Check(
                model, "accuracy", demand, result, f"It {fact}.", f"{model} {fact}, which is under min_accuracy"
            )


def _beats_chance(model: str, classes: Table, thresholds: dict[str, Thresholds]) -> Iterator[Check]:
    """A coin flip gets half of each class right. `classes` has the columns of the gaps too."""
    for row in classes.dropna(subset="chance").to_dict("records"):
        limits = thresholds[row["class"]]
        if not (limits.min_accuracy and limits.rejected):  # min_accuracy: 0 asks for no accuracy at all
            continue
        demand = f"should recognise “{row['class']}” better than chance"
        images = counted(row["photos"], "image")
        fact = f"It gets {row['correct']:.0f} of {images} right, where chance is {row['chance']:.0%}."
        if _chance_of_guessing(row) <= LUCK:
            yield Check(model, "chance", demand, PASS, fact, "")
        else:
            is_promising = row["correct"] / row["photos"] > row["chance"] + 0.2
            action = "Add class images." if is_promising else "Check the model's labels and the scaling of pixels."
            failure = f"{model} may only be guessing “{row['class']}”"
            yield Check(model, "chance", demand, INCONCLUSIVE, f"{fact} That could be luck. {action}", failure)


def _chance_of_guessing(row: Row) -> float:
    """Chance is how often the other classes' images are taken for this one, if the study has any."""
    from scipy import stats

    right = int(row["correct"])
    photos = int(row["photos"])
    if math.isnan(row["other_photos"]):
        return float(stats.binomtest(right, photos, row["chance"], "greater").pvalue)
    taken = round(row["chance"] * row["other_photos"])
    counts = [[right, photos - right], [taken, int(row["other_photos"]) - taken]]
    return float(stats.fisher_exact(counts, "greater").pvalue)
