from itertools import permutations
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from robust_tcav import blocks
from robust_tcav.cavs.fitting import fit_cavs
from robust_tcav.experiments.experiment import Rows, note
from robust_tcav.experiments.inspection import CAV, Inspection
from robust_tcav.experiments.scene import Scene
from robust_tcav.experiments.setup import Setup
from robust_tcav.messages import listed
from robust_tcav.scores.columns import RUN_COLUMNS, SUMMARY_COLUMNS

if TYPE_CHECKING:
    import pandas as pd


class Relative(Inspection):
    """CAVs of one concept against the others of its category, and the cosines between all concepts' CAVs."""

    tables: ClassVar = {
        "relative": [
            *(column for column in SUMMARY_COLUMNS if not column.startswith(("control", "p_ttest", "gradient"))),
            "against",
        ],
        "relative_scores": [column for column in RUN_COLUMNS if column != "negative_set"],
        "relative_cosines": [*CAV, "other", "cosine"],
    }

    def run(self, scene: Scene) -> Rows:
        negatives = {}
        for concept in (concept for setup in scene.setups for concept in setup.concepts):
            others = {photo for rival in _rivals(scene, concept) for photo in scene.all_concepts[rival]}
            group_of = scene.design.groups.get
            own_groups = {group_of(photo, photo) for photo in scene.all_concepts[concept]}
            if len(photos := sorted(photo for photo in others if group_of(photo, photo) not in own_groups)) > 1:
                negatives[concept] = photos
            else:
                category = f" in the category “{scene.categories[concept]}”" if concept in scene.categories else ""
                yield note(f"“{concept}” was skipped: no other concept{category} has photos of its own. Add one.")
        for layer in scene.layers:
            for setup in scene.setups:
                own = {concept: negatives[concept] for concept in setup.concepts if concept in negatives}
                yield from _score_rows(scene, setup, layer, own) if own else ()
            for first, second in permutations(list(scene.cavs(layer)), 2):
                if first.method == second.method:
                    cosine = np.clip(first.vector @ second.vector, -1, 1)
                    yield "relative_cosines", first.keys | {"other": second.concept, "cosine": cosine}
        yield from scene.notes()

    def finish(self, tables: dict[str, "pd.DataFrame"]) -> dict[str, "pd.DataFrame"]:
        from robust_tcav.scores.verdicts import with_verdicts

        return tables | ({"relative": with_verdicts(tables["relative"])} if len(tables["relative"]) else {})


def _rivals(scene: Scene, concept: str) -> list[str]:
    category = scene.categories.get(concept)
    return [name for name in scene.all_concepts if name != concept and category in (None, scene.categories.get(name))]


def _score_rows(scene: Scene, setup: Setup, layer: str, negatives: dict[str, list[str]]) -> Rows:
    from robust_tcav.cavs.saved import Contrast
    from robust_tcav.scores.rows import run_rows, score_contrasts, summary_rows

    photos = sorted({photo for concept, others in negatives.items() for photo in setup.concepts[concept] + others})
    gram, contrasts = blocks.gram(setup.activations(layer, photos)), {}
    for concept, others in negatives.items():
        sides = setup.concepts[concept], others
        rows, activations = np.searchsorted(photos, sides[0] + others), setup.activations(layer, sides[0] + others)
        cavs = fit_cavs(
            activations,
            *sides,
            setup.fitters,
            setup.seeds,
            setup.test_fraction,
            gram[np.ix_(rows, rows)],
            scene.design.groups,
        )
        contrasts[concept] = Contrast(layer, len(others), 0, *sides, cavs)
    for name, tested in setup.classes.items():
        slopes = setup.slopes(layer, name, photos)
        for concept in filter(contrasts.__contains__, tested.concepts):
            keys, runs = (
                {"class": name, "concept": concept, "layer": layer},
                score_contrasts([contrasts[concept]], slopes),
            )
            yield from (("relative_scores", row) for row in run_rows(keys, runs))
            keys["against"] = listed(_rivals(scene, concept), most=4)
            summary = summary_rows(keys, runs, {}, setup.permutations, setup.seed, scene.design)
            yield from (("relative", row) for row in summary)
