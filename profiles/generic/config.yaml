# Any other scheduler. Give its submit command with --cluster-generic-submit-cmd: see docs/running.md.
executor: cluster-generic
jobs: 50
# The most that one job may ask for. Raise it with --cores.
cores: 2
local-cores: 2
# So that a submit command can use {resources.gpu} for every job.
default-resources: [gpu=0]
group-components: [pictures=20, cavs=8, detectors=8, scores=8, figures=10]
# The second attempt asks for twice the memory and time, and keeps the photos that the first one extracted.
retries: 1
latency-wait: 60
