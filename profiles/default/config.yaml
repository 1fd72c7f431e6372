# Snakemake applies this to every run, over any --profile: keep it to what holds everywhere.
rerun-incomplete: true
# The workflow takes a lock of its own, which a killed run does not leave behind.
nolock: true
# Tasks are written while jobs are planned, so a folder's listing from before then would be out of date.
max-inventory-time: 0
# A job's task file changes with its settings, inputs and code, so the dates of files say all that there is to say.
rerun-triggers: [mtime]
# The default starts a solver for every choice of jobs, which takes longer than many of them.
scheduler: greedy
