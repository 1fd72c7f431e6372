"""The theme, layouts and marks that figures share."""
