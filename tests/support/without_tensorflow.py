"""The pytest plugin of `make unit`, under which importing a deep learning framework fails."""

import sys

sys.modules.update(dict.fromkeys(["tensorflow", "keras", "keras_hub", "tf_keras"]))
