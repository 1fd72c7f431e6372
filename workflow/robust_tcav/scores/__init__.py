"""From CAVs and gradients to scores and their uncertainty. Arrays in, numbers out."""
