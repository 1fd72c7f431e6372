# Slurm. Each rule works out its threads, memory and run time from the study's size: see docs/running.md.
executor: slurm
jobs: 50
# The most that one job may ask for. Raise it with --cores.
cores: 2
local-cores: 2
group-components: [pictures=20, cavs=8, detectors=8, scores=8, figures=10]
# The second attempt asks for twice the memory and time, and keeps the photos that the first one extracted.
retries: 1
latency-wait: 60
slurm-init-seconds-before-status-checks: 5
seconds-between-status-checks: 5
