"""PyTorch models. No other package imports torch, timm, torchvision or transformers."""

from pathlib import Path
from typing import Any

from robust_tcav.backends import keras
from robust_tcav.backends.protocol import Network, Tuner
from robust_tcav.backends.spec import TIMM, TORCH_SUFFIXES, TORCHVISION, NetworkSpec, is_torch_file
from robust_tcav.core.extras import required
from robust_tcav.core.messages import StudyError

PACKAGES: tuple[str, ...] = ("torch", "torchvision", "timm", "transformers", "lightning", "pytorch_lightning")
LIBRARIES: tuple[str, ...] = ("torch", f"{__name__}.network")
SUFFIX = ".pt2"
OLDEST = "2.10"  # before it, a file could run code in spite of weights_only (CVE-2026-24747)


def accepts(model: Any) -> bool:
    if isinstance(model, str):
        return model.startswith((TIMM, TORCHVISION)) or is_torch_file(model)
    return is_module(model)


def load(spec: NetworkSpec, model: Any = None) -> Network:
    if (found := required("torch").__version__) < OLDEST:  # it compares as a version
        raise StudyError(f"PyTorch {found} cannot read a model's file safely. Run pip install 'torch>={OLDEST}'.")
    from robust_tcav.backends.torch.network import TorchNetwork

    return TorchNetwork(spec, model)


def tuner(network: Any, layer: str) -> Tuner:
    from robust_tcav.backends.torch.tuning import TorchTuner

    return TorchTuner(network, layer)


def weights_suffixes(spec: NetworkSpec) -> list[str]:
    source = spec.source or ""
    is_published = source.startswith(TIMM) or spec.repository or (source and Path(source).is_dir())
    given = str(spec.weights_file or (".safetensors" if is_published else ".pt")).lower()
    suffixes = [suffix for suffix in TORCH_SUFFIXES if suffix != SUFFIX]
    return sorted(suffixes, key=lambda suffix: not given.endswith(suffix))


def save_weights(original: Any, repaired: Any, spec: NetworkSpec, path: Path) -> None:
    from robust_tcav.backends.torch.saving_weights import write_weights

    write_weights(original.model, repaired.model, spec, path)


def embeds_texts(model: Any) -> bool:
    """As CLIP and SigLIP do in transformers."""
    return is_module(model) and all(hasattr(model, name) for name in ("vision_model", "text_model", "logit_scale"))


def is_module(value: Any) -> bool:
    """Keras 3 can derive its own models from PyTorch's."""
    bases = {(kind.__module__, kind.__name__) for kind in type(value).__mro__}
    return ("torch.nn.modules.module", "Module") in bases and not keras.is_model(value)
