"""What is known about a model without loading it."""
