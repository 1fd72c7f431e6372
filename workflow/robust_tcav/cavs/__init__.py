"""Fitting concept activation vectors."""
