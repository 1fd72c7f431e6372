from typing import ClassVar

import numpy as np
from pydantic import Field

from robust_tcav.experiments.experiment import Rows, Sweep, Trials, note
from robust_tcav.experiments.original import ORIGINAL, OUTCOME, SCORED, Start
from robust_tcav.experiments.setup import Setup
from robust_tcav.experiments.trials import TRIAL_SUMMARY, drawn, trial_summary
from robust_tcav.experiments.views import VIEW, view_rows
from robust_tcav.messages import counted, listed
from robust_tcav.shuffling import shuffled
from robust_tcav.study.section import Counts

# Trials draw from this many times the largest n, so that they share few photos and one Gram matrix serves them all.
RESERVE = 4


class AddNoise(Sweep):
    """Refit with n random photos added to the concept. They are never among that CAV's negatives."""

    tables: ClassVar = {
        "add_noise": [*SCORED, "n", "beta", "trial", *OUTCOME],
        "add_noise_summary": [*SCORED, "n", "beta", "drawn_from", *TRIAL_SUMMARY, "baseline"],
        "add_noise_view": [*ORIGINAL, "n", *VIEW],
    }

    n: Counts = Field(default_factory=lambda: [10, 50])
    trials: Trials = 25

    def spare_needed(self, sets: int, sizes: list[int]) -> int:
        """How many photos to take from a pool beyond its negative sets."""
        return max(0, RESERVE * max(self.n) + (self.negative_size or min(sizes)) - sets * max(sizes))

    def run(self, setup: Setup) -> Rows:
        start = Start(setup, self)
        unused = {*setup.pooled_negatives(), *setup.spare}.difference(start.all.photos)
        reserve = shuffled(unused, setup.seed, "add_noise")[: RESERVE * max(self.n)]
        # With exactly n to draw from, every trial would be the same.
        if too_many := [str(n) for n in sorted(self.n) if n >= len(reserve)]:
            yield note(
                f"Skipped n = {listed(too_many)} for “{start.concept}”: the trials need more than n random photos "
                f"outside that CAV's negative set, and its negatives offer {counted(len(reserve), 'photo')}. Lower "
                "n, or add photos to the pool or another negative folder."
            )
        choices = {
            n: [start.training.adding(added) for added in drawn(reserve, n, self.trials, setup.seed, "add_noise")]
            for n in sorted(self.n)
            if n < len(reserve)
        }
        for layer in setup.layers if choices else ():
            baselines = _baselines(setup, layer, start.size)
            for original in start.originals(layer, reserve):
                for n, trials in choices.items():
                    outcomes, size = original.refit(trials), {"n": n, "beta": n / len(start.training.concept)}
                    labels = [size | {"trial": trial} for trial in range(self.trials)]
                    yield from (("add_noise", row) for row in original.outcome_rows(outcomes, labels))
                    for name, row in trial_summary(original, outcomes):
                        baseline = baselines.get((name, original.method), np.nan)
                        yield "add_noise_summary", row | size | {"drawn_from": len(reserve), "baseline": baseline}
                    if n == max(choices):
                        rows = view_rows(original, outcomes, outcomes.typical(), trials[outcomes.typical()])
                        yield from (("add_noise_view", row | {"n": n}) for row in rows)


def _baselines(setup: Setup, layer: str, size: int) -> dict[tuple[str, str], float]:
    """The controls' mean score, by class and method: where a concept drowned in noise would end."""
    from robust_tcav.scores.rows import score_contrasts

    baselines = {}
    for name in setup.classes:
        slopes = setup.slopes(layer, name, setup.pooled_negatives([size]))
        for (method, _), runs in score_contrasts(setup.saved_cavs(layer, None, size), slopes).items():
            baselines[name, method] = runs.mean("score")
    return baselines
