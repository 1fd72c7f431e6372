"""Reliance: how far a class's output moves when a concept is put into an image or taken out of it.

pipeline/reliance.py runs it for a study, and api/memory_run.py for `score`. Both describe the negatives, fit the
detectors, run each test that analysis.py lists, and gather the rows. Read it in this order:

effects.py            what every test measures, with its confidence interval (resampling.py)
class_gap.py          how far apart the model puts a class and other images, which effects are measured against
findings.py           the rule from those effects to one finding (thresholds.py, and settings.py for a study's keys)
effect_sizes.py       its part that says whether an effect is large or small
obstacles.py          its part that says why a finding is inconclusive
analysis.py           which tests each class and concept gets (tested_images.py says on which images)
pixel_test.py         a concept with an edit: the same images with and without it (edits.py makes them)
region_test.py        a concept with regions: cover them, or move them into other images
layer_tests.py        every concept: erase its pattern at a layer, or add it (readings.py says how much)
trials.py             the passes that those make, and when they can stop early
transfer.py           a rejected folder: give the layer its mean and covariance
stand_ins.py          negatives take the place of images that already have the cue
set_comparison.py     the outputs for the concept's images, beside those for its negatives
most_raised.py        which of all the model's classes a stamp or an edit raises most
tables.py             the rows of all tests (rows.py) as tables (columns.py)
sentences.py          findings in words (figures.py and report.py draw them)
cards.py              a finding's card in the report, with the image that contrasts.py chooses

images/ makes what they are run on: sources.py says which form a concept has, and regions.py where a cover and its
control lie.

The tests find a concept by its detector:

places.py             a layer's output as a vector of channels at each position (see also sink_tokens.py)
negatives.py          what is usual among the negatives (background.py has the mathematics)
concept_detectors.py  a concept's pattern, fitted to all its images and to resamples (detectors.py has the mathematics)
word_detectors.py     the mathematics for words, whose regions are crops
finder.py             whether an image shows the concept (presence.py), and where (locations.py)
likeness.py           whether a concept's images are just more images of a class
"""
