"""The audit: whether a model does what an expert expects of it. It reads only tables, such as the findings.

The limits that make a finding are in reliance/findings.py. report/short_answer.py runs the check for the report, and
cli/release.py runs it on the saved tables for the exit status. Read it in this order:

settings.py      a study's keys: expects, rejects and the minimums
expectations.py  each expected or rejected concept against its finding (figures.py and report.py draw them)
judgements.py    the same in words
release.py       the release check: those judgements, and whether the model works at all (junit.py writes it for CI)
compare.py       two reports side by side (changes.py has the mathematics)
"""
