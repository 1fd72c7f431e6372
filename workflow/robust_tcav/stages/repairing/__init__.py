"""The steps of a repair, which a study and `repair` both follow.

photos.py     which photos train it, choose its settings and test it
subspaces.py  the directions that each layer loses
search.py     the tuning, and the choice of layer, rank, learning rate and when to stop
measures.py   before and after, on the test photos
reliance.py   the same for reliance
"""
