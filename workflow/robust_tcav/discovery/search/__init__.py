"""Search: which images of a large set show each concept. The detectors are those of reliance/finder.py.

settings.py   a study's keys, and the tables
rows.py       the step itself: the images pass the network, and only their rows are kept
counts.py     the share of each subset, and some examples
sentences.py  the shares in words (figures.py and report.py draw them)
"""
