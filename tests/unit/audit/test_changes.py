import pandas as pd

from robust_tcav.audit.changes import alignment_changes


def test_a_change_counts_once_it_passes_both_uncertainties_together():
    def answers(**alignments):
        table = pd.DataFrame({"concept": list(alignments), "alignment": list(alignments.values())})
        return table.assign(model="m", layer="l", method="mean", verdict="raises", **{"class": "k"})

    old, new = answers(a=0, b=0, c=0, gone=0), answers(a=0.049, b=0.051, c=-0.051, added=0)
    old, new = (
        table.assign(alignment_low=table["alignment"] - arm, alignment_high=table["alignment"] + arm)
        for table, arm in ((old, 0.03), (new, 0.04))  # together 0.05
    )
    assert alignment_changes(old, new).set_index("concept")["status"].to_dict() == {
        "a": "within uncertainty",
        "b": "changed",
        "c": "changed",
        "added": "only in new",
        "gone": "only in old",
    }
