"""Models. Only the subpackages import a deep learning framework, each behind the contract in `protocol.py`."""

import os
from typing import Any

from robust_tcav.backends import keras, torch
from robust_tcav.backends.protocol import Backend, Network
from robust_tcav.backends.spec import NetworkSpec, split_function
from robust_tcav.core.messages import StudyError
from robust_tcav.core.own_code import OtherKindOfModelError, build_model, packages_imported_by

# A model goes to the first back end that accepts it. Keras accepts every source's name, so it stays last.
BACKENDS: dict[str, Backend] = {"torch": torch, "keras": keras}
MODELS = "a keras.Model or a torch.nn.Module"


def load_network(spec: NetworkSpec, model: Any = None) -> Network:
    """From `spec.source`, unless the model is given."""
    if model is not None:
        return _backend_of(model, spec, f"The model must be {MODELS}, or a source's name").load(spec, model)
    source = spec.source or ""
    demand = f"{spec.source} must return {MODELS}"
    if not (backend := expected_backend(spec)):
        os.environ["KERAS_BACKEND"] = "tensorflow"  # in case the function imports Keras
        backend = _backend_of(build_model(source), spec, demand)
    try:
        return backend.load(spec)  # which builds the model from a fixed seed
    except OtherKindOfModelError as other:
        return _backend_of(other.model, spec, demand).load(spec)


def expected_backend(spec: NetworkSpec) -> Backend | None:
    """Without running anything. None for a function whose file imports both frameworks, or neither."""
    if spec.framework:
        return BACKENDS[spec.framework]
    if function := split_function(spec.source or ""):
        packages = packages_imported_by(function[0])
        backends = [backend for backend in BACKENDS.values() if packages.intersection(backend.PACKAGES)]
        return backends[0] if len(backends) == 1 else None
    return next(backend for backend in BACKENDS.values() if backend.accepts(spec.source or ""))


def framework_of(model: Any) -> str | None:
    return next((name for name, backend in BACKENDS.items() if backend.accepts(model)), None)


def backend_behind(network: Network) -> Backend:
    return next(backend for backend in BACKENDS.values() if backend.accepts(network.model))


def _backend_of(model: Any, spec: NetworkSpec, demand: str) -> Backend:
    name = framework_of(model)
    if name is None or isinstance(model, str):
        raise StudyError(f"{demand}, not a {type(model).__name__}.")
    if spec.framework not in (None, name):
        raise StudyError(f"framework is {spec.framework}, but this is a {name} model. Remove framework.")
    return BACKENDS[name]
