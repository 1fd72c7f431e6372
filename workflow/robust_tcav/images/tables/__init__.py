"""Choosing images from a CSV, TSV or xlsx table."""
