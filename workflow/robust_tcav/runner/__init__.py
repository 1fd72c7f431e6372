"""Running a study's plan with Snakemake.

launch.py           starts Snakemake (snakemake_main.py), shows its progress (screen.py) and its errors (failures.py)
run.py              the plan as the rules use it, with the lock (lock.py) and Snakemake's state (snakemake_state.py)
resources.py        what each rule asks of a scheduler (slurm.py says how a job's end is learnt)
interpreter.py      the shell command of every rule, which is python -m robust_tcav.runner
fork_server/        lets that command start with its libraries already imported
job.py              runs one stage on one task
"""
