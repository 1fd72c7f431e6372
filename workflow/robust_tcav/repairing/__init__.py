"""Repair: a copy of a model that does without some concepts. The name `repair` is that of the public function.

The stages repair_model and assess_repair run it for a study, and api/repairing.py for `repair`. Read it in this order:

settings.py         a study's keys, and the tables (rows.py has their rows)
analysis.py         the two parts of the step, tuning and testing, and what each is given
split.py            which images train it, choose its settings and test it
subspaces.py        the directions that a layer loses (projections.py has the mathematics)
tuning.py           training the later layers (losses.py), and choosing the layer, rank, learning rate and when to stop
measures.py         the original and the copy on the test images (before_after.py has the intervals)
reliance_change.py  the same for reliance
sentences.py        whether it helped, and the result in words (figures.py and report.py draw it)

A repair is `TuningSearch.run`, `TuningSearch.save` and then `assessed`. Its image pairs come from reliance/edits.py.
With `method: constrain`, the directions only enter the loss, and the saved model has no projection.

Each back end changes and saves the model itself: see backends/rebuilding.py and backends/projection.py.
"""
