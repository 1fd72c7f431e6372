"""The public name of the function that reads a report's tables."""

from robust_tcav.core.tables import read_table

__all__ = ["read_table"]
