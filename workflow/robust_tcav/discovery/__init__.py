"""Discovery: the components that a class uses, found from its images alone.

scan/ says the same in words, and search/ finds a concept in other images.

Read it in this order:

settings.py          a study's keys, and the tables
analysis.py          which images and layers each class gets
rows.py              the step itself: find the components, test each on held-out images, and rank them
component_maps.py    where each component lies in each image
factorisation.py     the mathematics
component_images.py  a component's examples, and the regions that make it a concept
component_tests.py   its finding, by the tests and the rule of reliance/ (ranking.py)
naming.py            its name
artefacts.py         whether it keeps to one place, as a watermark does
sentences.py         the components in words (figures.py and report.py draw them)
"""
