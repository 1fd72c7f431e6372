"""The sweeps on patients whose three photos are all the same. So a photo's twin must never stand in for it."""

import numpy as np
import pandas as pd
import pytest

from robust_tcav.experiments.add_noise.experiment import AddNoise
from robust_tcav.experiments.concept_data import ConceptData
from robust_tcav.experiments.leave_one_out.experiment import LeaveOneOut
from robust_tcav.experiments.remove.experiment import Remove
from robust_tcav.store.packs import Store

PATIENTS = {"concept": 12, "negative": 12, "spare": 9, "class": 20}


def study_of(folder, copies):
    rng, store, groups, sets = np.random.default_rng(0), Store(folder), {}, {}
    for role, count in PATIENTS.items():
        own = {f"{role} {patient} {copy}": f"{role} {patient}" for patient in range(count) for copy in range(copies)}
        groups, sets[role] = groups | own, list(own)
        values = rng.normal(0.3 * (role == "concept"), 1, (count, 30)).astype("f4").repeat(copies, axis=0)
        for row_store in (store.activations("layer"), store.gradients("layer", 0, "logit"), store.logits()):
            row_store.add(sets[role], values)
    return ConceptData(
        **{"store": folder, "layers": ["layer"], "gradient": "logit", "head": "softmax", "control": "random"},
        **{"methods": {"mean": {}}, "seeds": 1, "test_fraction": 0, "permutations": 0, "seed": 0},
        **{"added": [], "noise": [], "concept_files": {}, "control_file": None, "design": {"groups": groups}},
        classes={"class": {"label": 0, "photos": sets["class"], "concepts": ["concept"]}},
        concepts={"concept": sets["concept"]},
        negatives={12 * copies: [sets["negative"]]},
        spare=sets["spare"],
    )


@pytest.mark.parametrize(
    ("sweep", "table", "column"),
    [
        (lambda _: LeaveOneOut(), "leave_one_out_fit", "fit"),
        (lambda copies: Remove(n=4 * copies), "remove_summary", "score_error"),
        (lambda copies: AddNoise(n=4 * copies), "add_noise_summary", "cosine_mean"),
    ],
)
def test_copies_of_each_patients_photo_change_nothing(tmp_path, sweep, table, column):
    def values(copies):
        rows = sweep(copies).run(study_of(tmp_path / str(copies), copies))
        return pd.DataFrame(row for name, row in rows if name == table)[column][::copies]

    assert (values(1) != 0).all()
    np.testing.assert_allclose(values(3), values(1), rtol=1e-6)
