"""The only package that imports TensorFlow."""

import os

os.environ["KERAS_BACKEND"] = "tensorflow"
