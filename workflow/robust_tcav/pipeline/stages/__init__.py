"""One module for each rule. Its `run` takes the output and the keys of the task file, and calls a step's functions."""
