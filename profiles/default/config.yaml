# Snakemake applies this to every run, over any --profile: keep it to what holds everywhere.
rerun-incomplete: true
# The workflow takes a lock of its own, which a killed run does not leave behind.
nolock: true
# Tasks are written while jobs are planned, so a folder's listing from before then would be out of date.
max-inventory-time: 0
# All but `input`: a job's task file already changes with its inputs, and a dry run uses a stand-in for that file.
rerun-triggers: [mtime, params, code, software-env]
# The default starts a solver for every choice of jobs, which takes longer than many of them.
scheduler: greedy
