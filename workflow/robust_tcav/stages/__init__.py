"""One module per Snakemake rule, each with a `run` that takes its output and the keys of its task file."""
