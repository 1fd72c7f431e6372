"""The pytest plugin of `make unit`, under which importing a deep learning framework fails."""

import sys


class Refusal:
    @staticmethod
    def find_spec(name, *_):
        if name in ("tensorflow", "keras", "keras_hub", "tf_keras", "torch"):
            raise ModuleNotFoundError(f"unit tests run without {name}", name=name)


sys.meta_path.insert(0, Refusal)
