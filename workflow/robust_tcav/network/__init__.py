"""The only package that imports TensorFlow."""

import os

os.environ["KERAS_BACKEND"] = "tensorflow"
# For a GPU: share it between jobs, and give the same full-precision numbers every time.
for name, value in {
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",
    "NVIDIA_TF32_OVERRIDE": "0",
    "TF_CUDNN_DETERMINISTIC": "1",
}.items():
    os.environ.setdefault(name, value)
