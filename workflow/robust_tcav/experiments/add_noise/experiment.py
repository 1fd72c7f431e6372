from typing import ClassVar

from pydantic import Field

from robust_tcav.core.messages import counted, listed
from robust_tcav.core.settings import Counts
from robust_tcav.experiments.base import Rows, Sweep, Trials, note
from robust_tcav.experiments.concept_data import ConceptData
from robust_tcav.experiments.rows import columns_of
from robust_tcav.experiments.shared.original_run import OriginalPhotos, OriginalRun, Outcome, ScoredKeys
from robust_tcav.experiments.shared.refits import Sides
from robust_tcav.experiments.shared.trials import (
    TrialSummary,
    TrialViewRow,
    drawn,
    most_to_draw,
    trial_summary,
    trial_view,
)
from robust_tcav.images.design import first_groups

# Trials draw from this many times the largest n, so that they share few images and one Gram matrix serves them all.
RESERVE = 4


class _Amount(ScoredKeys):
    n: int
    beta: float  # the added images, as a share of the concept's own


class _Trial(_Amount):
    trial: int


class TrialRow(_Trial, Outcome):
    pass


class _Drawn(_Amount):
    drawn_from: int


class SummaryRow(_Drawn, TrialSummary):
    baseline: float | None  # the controls' mean score


class AddNoise(Sweep):
    """Refit with n random images added to the concept. They are never among that CAV's images or their groups."""

    tables: ClassVar = {
        "add_noise": columns_of(TrialRow),
        "add_noise_summary": columns_of(SummaryRow),
        "add_noise_view": columns_of(TrialViewRow),
    }

    n: Counts = Field(default_factory=lambda: [10, 50])
    trials: Trials = 25

    def spare_needed(self, sets: int, sizes: list[int]) -> int:
        return max(0, RESERVE * max(self.n) + (self.negative_size or min(sizes)) - sets * max(sizes))

    def run(self, data: ConceptData) -> Rows:
        start = OriginalPhotos(data, self)
        offered = sorted({*data.pooled_negatives(), *data.spare})
        unused = sorted(set(offered).difference(data.design.related(offered, start.all.photos)))
        reserve = first_groups(data.design.shuffled(unused, data.seed, "add_noise"), RESERVE * max(self.n))
        most = most_to_draw(reserve, data)
        # With exactly n to draw from, every trial would be the same.
        if too_many := [str(n) for n in sorted(self.n) if n > most]:
            yield note(
                f"Skipped n = {listed(too_many)} for “{start.concept}”: the trials need more than n random images "
                f"outside that CAV's negative set, and its negatives offer {counted(len(reserve), 'image')}. Lower "
                "n, or add images to the pool or another negative folder."
            )
        choices = {
            n: [start.training.adding(added) for added in drawn(reserve, n, self.trials, data, "add_noise")]
            for n in sorted(self.n)
            if n <= most
        }
        if not choices:
            return
        for layer in data.layers:
            baselines = _baselines(data, layer, start.size)
            for original in start.originals(layer, reserve):
                yield from _rows(original, choices, len(reserve), baselines)


def _rows(
    original: OriginalRun, choices: dict[int, list[Sides]], drawn_from: int, baselines: dict[tuple[str, str], float]
) -> Rows:
    """`choices` has each n's trials."""
    before = len(original.start.training.concept)
    for n, trials in choices.items():
        outcomes = original.refit(trials)
        added = sum(len(sides.concept) - before for sides in trials) / len(trials)
        for name in original.slopes:
            keys = _Amount(**original.keys_for(name), n=n, beta=added / before)
            for trial in range(len(trials)):
                yield "add_noise", TrialRow(**keys, trial=trial, **original.outcome(outcomes, name, trial))
            summary = trial_summary(original, outcomes, name)
            baseline = baselines.get((name, original.method))
            yield "add_noise_summary", SummaryRow(**keys, drawn_from=drawn_from, **summary, baseline=baseline)
        if n == max(choices):
            for row in trial_view(original, outcomes, n, trials):
                yield "add_noise_view", row


def _baselines(data: ConceptData, layer: str, size: int) -> dict[tuple[str, str], float]:
    """The controls' mean score, by class and method: where a concept drowned in noise would end."""
    from robust_tcav.tcav.rows import score_contrasts

    baselines = {}
    for name in data.classes:
        slopes = data.slopes(layer, name, data.pooled_negatives([size]))
        for (method, _), runs in score_contrasts(data.saved_cavs(layer, None, size), slopes).items():
            baselines[name, method] = runs.mean("score")
    return baselines
