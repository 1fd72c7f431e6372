from itertools import permutations
from typing import ClassVar

import numpy as np

from robust_tcav.cavs.fitting import Pair
from robust_tcav.core import blocks
from robust_tcav.core.messages import listed
from robust_tcav.core.tables import Table
from robust_tcav.experiments.base import Inspection, Rows, note
from robust_tcav.experiments.concept_data import ConceptData
from robust_tcav.experiments.model_data import ModelData
from robust_tcav.experiments.rows import CavKeys, columns_of
from robust_tcav.tcav.columns import RUN_COLUMNS, SUMMARY_COLUMNS


class CosineRow(CavKeys):
    other: str
    cosine: float


class Relative(Inspection):
    """CAVs of one concept against the others of its category, and the cosines between all concepts' CAVs."""

    needs_categories: ClassVar = True
    needs_rivals: ClassVar = True
    tables: ClassVar = {
        "relative": [
            *(column for column in SUMMARY_COLUMNS if not column.startswith(("control", "p_ttest", "gradient"))),
            "against",
        ],
        "relative_scores": [column for column in RUN_COLUMNS if column != "negative_set"],
        "relative_cosines": columns_of(CosineRow),
    }

    def run(self, model: ModelData) -> Rows:
        negatives = {}
        for concept in (concept for data in model.concept_data for concept in data.concepts):
            others = {photo for rival in _rivals(model, concept) for photo in model.all_concepts[rival]}
            group_of = model.design.groups.get
            own_groups = {group_of(photo, photo) for photo in model.all_concepts[concept]}
            if len(photos := sorted(photo for photo in others if group_of(photo, photo) not in own_groups)) > 1:
                negatives[concept] = photos
            else:
                category = f" in the category “{model.categories[concept]}”" if concept in model.categories else ""
                yield note(f"“{concept}” was skipped: no other concept{category} has images of its own. Add one.")
        for layer in model.layers:
            for data in model.concept_data:
                rivals_of = {concept: negatives[concept] for concept in data.concepts if concept in negatives}
                if rivals_of:
                    yield from _score_rows(model, data, layer, rivals_of)
            for first, second in permutations(list(model.cavs(layer)), 2):
                if first.method == second.method:
                    cosine = float(np.clip(first.vector @ second.vector, -1, 1))
                    yield "relative_cosines", CosineRow(**first.keys, other=second.concept, cosine=cosine)

    def finish(self, tables: dict[str, Table]) -> dict[str, Table]:
        from robust_tcav.tcav.significance import with_verdicts

        return tables | ({"relative": with_verdicts(tables["relative"])} if len(tables["relative"]) else {})


def _rivals(model: ModelData, concept: str) -> list[str]:
    category = model.categories.get(concept)
    return [name for name in model.all_concepts if name != concept and category in (None, model.categories.get(name))]


def _score_rows(model: ModelData, data: ConceptData, layer: str, negatives: dict[str, list[str]]) -> Rows:
    from robust_tcav.tcav.rows import run_rows, score_contrasts, summary_rows

    photos = sorted({photo for concept, others in negatives.items() for photo in data.concepts[concept] + others})
    gram = blocks.gram(data.activations(layer, photos))
    contrasts = {}
    for concept, others in negatives.items():
        pair = Pair(len(others), 0, data.concepts[concept], others)
        both = data.concepts[concept] + others
        rows = np.searchsorted(photos, both)
        own_gram = gram[np.ix_(rows, rows)]
        contrasts[concept] = data.fit(layer, pair, data.activations(layer, both), model.design.groups, own_gram)
    for name, tested in data.classes.items():
        slopes = data.slopes(layer, name, photos)
        for concept in filter(contrasts.__contains__, tested.concepts):
            runs = score_contrasts([contrasts[concept]], slopes)
            for run in run_rows(concept, layer, runs):
                yield "relative_scores", {**run, "class": name}
            against = listed(_rivals(model, concept), most=4)
            for summary in summary_rows(concept, layer, runs, {}, data.permutations, data.seed, model.design):
                yield "relative", {**summary, "class": name, "against": against}
