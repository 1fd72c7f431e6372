"""The caption study: drawn pictures and networks whose reliance on a cue is known."""
