# Snakemake applies this to every run, over any --profile: keep it to what holds everywhere.
rerun-incomplete: true
