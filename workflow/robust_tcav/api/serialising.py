"""Calls from several threads take turns: they put hooks on a model, and change settings of the whole process."""

import threading
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
CALL_LOCK = threading.RLock()


def serialised(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    @wraps(function)
    def waiting(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with CALL_LOCK:
            return function(*args, **kwargs)

    return waiting
