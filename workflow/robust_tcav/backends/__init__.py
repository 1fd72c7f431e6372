"""Models. Only the subpackages import a deep learning framework, each behind the contract in `protocol.py`."""

from typing import Any

from robust_tcav.backends import keras
from robust_tcav.backends.protocol import Backend
from robust_tcav.core.messages import StudyError

# A model goes to the first back end that accepts it. Keras accepts every source's name, so it stays last.
BACKENDS: list[Backend] = [keras]


def backend_for(model: Any) -> Backend:
    """`model` is a source's name, or an object in memory."""
    if backend := next((each for each in BACKENDS if each.accepts(model)), None):
        return backend
    raise StudyError(f"The model must be a keras.Model or a source's name, not a {type(model).__name__}.")
