"""Whether a GPU gives the CPU's numbers. It needs PyTorch, but neither Snakemake, TensorFlow nor a network.

check.py     runs each step on both devices, and says what agrees
steps.py     the steps, and the numbers that each is compared by
pictures.py  the images that they are run on
timing.py    extraction against a bare loop
"""
