"""Jobs that start with their libraries already imported.

Most jobs would spend longer on importing TensorFlow or Matplotlib than on their work. So on one Linux machine, the
command keeps a process that has imported them, and each job is a fork of it. The standard library's fork server would
not do: it serves only the process that started it, and Snakemake starts each job from a shell.
"""

# Read on import. Without it PyTorch's idle threads spin, and its jobs take twice as long on a busy machine.
QUIET_THREADS = {"OMP_WAIT_POLICY": "PASSIVE"}
ADDRESS = "TCAV_WARM"  # the environment variable that names its socket
