"""Repair: a copy of a model that does without some concepts. The name `repair` is that of the public function.

The stages repair_model and assess_repair run it for a study, and api/repairing.py for `repair`. Read it in this order:

settings.py       a study's keys, and the tables (rows.py has their rows)
analysis.py       the two parts of the step, tuning and testing, and what each is given
split.py          which images train it, choose when it stops, and test it
subspaces.py      the directions of a layer that hold the concepts (projections.py has the mathematics)
examples.py       the training images and their edited copies, with their targets and how often each is drawn
tuning.py         training the later layers while those directions are swapped between images (losses.py)
held_out.py       the test that decides when the tuning stops
assessment.py     testing the copy beside the original, with the next three
release_tests.py  the release check's tests, on the original and on the copy
measures.py       both models' accuracy (before_after.py has the intervals)
verdict.py        whether the copy is better, and so is handed back
sentences.py      the result in words (figures.py and report.py draw it)

A repair is `Tuning.run`, `Tuning.save` and then `assessed`. Its edited images come from reliance/edits.py.

Each back end changes and saves the model itself: see backends/rebuilding.py and backends/projection.py.
"""
