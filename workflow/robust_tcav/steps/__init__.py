"""What all steps share. TCAV, reliance, discovery, repair and each experiment are steps.

analysis.py  what one model is asked
base.py      what a step declares in its settings
section.py   what it adds to the report
pictures.py  the pictures that its tables refer to
record.py    what its results came from
"""
