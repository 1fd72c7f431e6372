"""What several experiments use. This is the only folder here that is not an experiment."""
