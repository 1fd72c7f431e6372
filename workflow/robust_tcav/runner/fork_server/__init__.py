"""Jobs that start with their libraries already imported.

Most jobs would spend longer on importing TensorFlow or Matplotlib than on their work. So on one Linux machine, the
command keeps a process that has imported them, and each job is a fork of it. The standard library's fork server would
not do: it serves only the process that started it, and Snakemake starts each job from a shell.
"""

JOB_SETTINGS = {
    # Without it PyTorch's idle threads spin, and its jobs take twice as long on a busy machine.
    "OMP_WAIT_POLICY": "PASSIVE",
    # Else glibc gives each batch's memory back, and fetching it again takes a fifth of a network's pass.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
}
# Where TensorFlow leaves oneDNN off, it still trains a caption network 1.5 times as fast. Not so other networks:
# InceptionV3 takes a minute an image with it there. TensorFlow reads this on import, so training has a process of its
# own. It is kept off any GPU, where it would give other weights.
TRAINING_SETTINGS = {"TF_ENABLE_ONEDNN_OPTS": "1", "CUDA_VISIBLE_DEVICES": ""}
ADDRESS = "TCAV_WARM"  # the environment variable that names its socket
FOR_TRAINING = "-training"  # after that name
