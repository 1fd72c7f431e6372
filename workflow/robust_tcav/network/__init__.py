"""The only package that imports TensorFlow."""

import os

os.environ["KERAS_BACKEND"] = "tensorflow"
# TensorFlow leaves oneDNN off on processors without AVX-512, where it still makes gradients about 1.5 times as fast.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
