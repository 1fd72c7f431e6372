"""One module per figure, with a `draw` that takes the tables named in its catalogue entry."""
