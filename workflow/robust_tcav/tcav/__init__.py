"""TCAV: how often a concept's direction in a layer raises a class, and whether that is more than chance.

Read it in this order. The methods that fit one CAV are in cavs/.

analysis.py      which CAVs are fitted, and what each class is scored on (settings.py has a study's keys)
fitting.py       one concept's CAVs, or the controls', at every layer
score.py         one class against its concepts (scoring.py is what it is given)
gradients.py     the class's gradients at a layer, and their products with any CAV
runs.py          the score and alignment of each run (interval.py has the confidence interval)
significance.py  the permutation test, and the verdict after correcting for the number of tests
rows.py          the rows of one layer, which tables.py gathers (columns.py)
sentences.py     verdicts in words (figures.py and report.py draw them)
similarity.py    whether two concepts point the same way
variance.py      why a score varies between runs
"""
