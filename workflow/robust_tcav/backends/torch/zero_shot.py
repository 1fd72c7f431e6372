"""CLIP, SigLIP and their like as zero-shot classifiers. Each class is a text, whose embedding is a row of the head."""

from typing import Any

import torch
from torch import nn

from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.core.extras import required
from robust_tcav.core.messages import StudyError, cause_of

NEEDS_TEXTS = (
    "the model embeds images and texts, so it needs a text for each class. Give at least two, as in labels: [zebra, "
    "horse]. For a model that a function builds, give them as prompts."
)


class ZeroShotClassifier(nn.Module):  # type: ignore[misc]
    """It shares the image tower with the model, and leaves the text tower behind."""

    def __init__(self, model: Any, texts: torch.Tensor) -> None:
        super().__init__()
        self.vision_model = model.vision_model
        self.visual_projection = getattr(model, "visual_projection", nn.Identity())
        self.classifier = nn.utils.skip_init(nn.Linear, texts.shape[1], len(texts), device=texts.device)
        self.classifier.weight.data = nn.functional.normalize(texts.float()) * model.logit_scale.exp().item()
        self.classifier.bias.data.fill_(model.logit_bias.item() if hasattr(model, "logit_bias") else 0)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        embeddings = self.visual_projection(self.vision_model(pixel_values=images).pooler_output)
        return self.classifier(nn.functional.normalize(embeddings))


def zero_shot_classifier(model: Any, spec: NetworkSpec, revision: str | None) -> ZeroShotClassifier:
    if len(spec.prompts or ()) < 2:
        raise StudyError(NEEDS_TEXTS)
    tokenizer = _tokenizer_of(spec.repository or model.name_or_path, revision, spec.trusted)
    modes = {module: module.training for module in model.modules()}
    try:
        with torch.no_grad():
            texts = text_embeddings(model.eval(), tokenizer, spec.prompts or [])
    finally:
        for module, mode in modes.items():
            module.training = mode
    return ZeroShotClassifier(model, texts)


def text_embeddings(model: Any, tokenizer: Any, texts: list[str]) -> torch.Tensor:
    """SigLIP reads its last token, so it needs every text padded to the length that it was trained with."""
    length = model.config.text_config.max_position_embeddings
    tokens = tokenizer(texts, padding="max_length", max_length=length, truncation=True, return_tensors="pt")
    is_unmasked = model.config.model_type.startswith("siglip")  # it was trained without a mask
    keys = ["input_ids"] if is_unmasked else [key for key in ("input_ids", "attention_mask") if key in tokens]
    return model.get_text_features(**{key: tokens[key].to(model.device) for key in keys}).pooler_output


def _tokenizer_of(name: str, revision: str | None, trusted: bool) -> Any:
    try:
        if not name:
            raise ValueError("it was not loaded from a repository or a folder")
        tokenizer = required("transformers").AutoTokenizer.from_pretrained(
            name, revision=revision, trust_remote_code=trusted
        )
        if len(tokenizer) <= len(tokenizer.all_special_tokens):  # transformers makes up an empty one
            raise ValueError("its files are missing")
    except (OSError, ValueError, TypeError, ImportError) as error:
        raise StudyError(
            f"the model's tokenizer cannot be loaded ({cause_of(error)}). Save the model and its tokenizer in one "
            "folder with save_pretrained, and give that folder."
        ) from error
    return tokenizer
