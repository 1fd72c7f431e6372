"""One module per figure, with a `draw` that takes the tables of its catalogue entry, in order."""
