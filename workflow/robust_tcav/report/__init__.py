"""The HTML report and the sentences in it."""
