"""Imported just before Keras, and no sooner, so that a program that loads no model keeps its own settings."""

import os

os.environ["KERAS_BACKEND"] = "tensorflow"
# For a GPU: share it between jobs, and give the same numbers every time.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
os.environ.setdefault("TF_CUDNN_DETERMINISTIC", "1")
