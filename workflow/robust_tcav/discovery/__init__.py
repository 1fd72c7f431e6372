"""Discovery: the components that a class uses, found from its images alone. search/ finds a concept in other images.

Read it in this order:

settings.py          a study's keys, the tables, and the rule for a component's finding
analysis.py          which images and layers each class gets
rows.py              the step itself: find the components, erase each from held-out images, and rank them
component_maps.py    where each component lies in each image (sink_tokens.py leaves out a transformer's working space)
factorisation.py     the mathematics
component_images.py  a component's examples, and the covers that make it a concept
artefacts.py         whether it keeps to one place, as a watermark does
sentences.py         the components in words (figures.py and report.py draw them)
"""
