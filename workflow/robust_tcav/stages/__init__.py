"""One module per Snakemake rule, each with a `run` that takes its output and the keys of its task file.

analysis.py and experiment_inputs.py work out those keys. job.py and warm/ run a stage. The other
modules hold the steps that the Python functions share with the stages.
"""

LOCATIONS = ".locations.json"  # beside a task: further arguments, which only say where files now lie
