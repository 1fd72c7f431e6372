"""The functions and classes for notebooks. Import them from `robust_tcav` itself."""
