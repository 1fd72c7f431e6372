"""Jobs that start with their libraries already imported.

Most jobs would spend longer on importing TensorFlow or Matplotlib than on their work. So on one Linux machine, the
command keeps a process that has imported them, and each job is a fork of it. The standard library's fork server would
not do: it serves only the process that started it, and Snakemake starts each job from a shell.
"""

ADDRESS = "TCAV_WARM"  # the environment variable that names its socket
