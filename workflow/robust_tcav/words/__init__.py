"""Words: an image-text model, the describer, points at the crops of some images that show a word.

settings.py    which describer a study or a call uses
describer.py   its embeddings of crops and words, each of which is computed once
vocabulary.py  the built-in words, and lists of a user's
finding.py     which crops show which words

images/random_crops.py cuts the crops, and images/word_sources.py makes a word's crops a concept. discovery/scan/ goes
through the vocabulary, and discovery/naming.py names components.
"""
