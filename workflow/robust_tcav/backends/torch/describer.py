"""A SigLIP or CLIP model, which puts images and texts in one space."""

from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image

from robust_tcav.backends.torch.precision import has_bfloat16
from robust_tcav.backends.torch.zero_shot import text_embeddings
from robust_tcav.core.blocks import Values
from robust_tcav.core.extras import required
from robust_tcav.core.messages import StudyError, cause_of, is_disk_full

CPU_BATCH, GPU_BATCH = 8, 128


class ImageTextModel:
    """Its embeddings have unit length."""

    def __init__(self, name: str, revision: str | None, may_use_gpu: bool) -> None:
        """`name` is a folder, or a repository on the hub."""
        transformers = required("transformers", "the describer", "words")
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self._device = torch.device("cuda" if may_use_gpu and torch.cuda.is_available() else "cpu")
        self.batch_size = CPU_BATCH if self._device.type == "cpu" else GPU_BATCH
        keys: dict[str, Any] = {"revision": revision, "trust_remote_code": False}
        try:
            config = transformers.AutoConfig.from_pretrained(name, **keys)
            if not (hasattr(config, "text_config") and hasattr(config, "vision_config")):
                raise ValueError(f"it is a {config.model_type} model, which does not embed both images and texts")
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, **keys)
            self._processor = transformers.AutoImageProcessor.from_pretrained(name, **keys)
            precision = torch.bfloat16 if has_bfloat16(self._device) else torch.float32
            model, report = transformers.AutoModel.from_pretrained(
                name, dtype=precision, output_loading_info=True, **keys
            )
            if report["missing_keys"]:
                raise ValueError(f"its weights lack {min(report['missing_keys'])}")
        except Exception as error:  # each file has its own reader
            if is_disk_full(error):
                raise
            raise StudyError(
                f"describer: {name} cannot be loaded ({cause_of(error)}). Give a SigLIP or CLIP model with its "
                "tokenizer and its image processor."
            ) from error
        self._model = model.to(self._device).eval()

    def of_images(self, images: Sequence[Image.Image]) -> Values:
        inputs = self._processor(images=list(images), return_tensors="pt").to(self._device, self._model.dtype)
        with torch.inference_mode():
            return _unit_rows(self._model.get_image_features(**inputs).pooler_output)

    def of_texts(self, texts: Sequence[str]) -> Values:
        with torch.inference_mode():
            return _unit_rows(text_embeddings(self._model, self._tokenizer, list(texts)))


def _unit_rows(embeddings: torch.Tensor) -> Values:
    rows: Values = torch.nn.functional.normalize(embeddings.float()).cpu().numpy()
    return rows
