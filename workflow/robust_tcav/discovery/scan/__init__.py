"""The scan: which words of a vocabulary each class relies on. words/ has found the crops that show each word.

settings.py   a study's keys, and the tables
analysis.py   which images and layer each class gets
rows.py       the step itself: screen the words on the described images, and test the best on held-out ones
screening.py  the estimate of every word's effect, and the merging of words that share a pattern
sentences.py  the words in sentences (figures.py and report.py draw them)
"""
