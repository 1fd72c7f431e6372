"""A model of transformers sees what its own processor would show it, in both frameworks."""

import numpy as np
import pytest
import transformers
from PIL import Image

from robust_tcav import Model
from robust_tcav.images.decoding import framed

# Red grows to the right and green downwards, so the colours at the edges tell which part is seen.
RAMPS = np.stack([*np.meshgrid(np.linspace(0, 255, 640), np.linspace(0, 255, 480)), np.zeros((480, 640))], axis=-1)
PHOTO = Image.fromarray(RAMPS.round().astype(np.uint8))
VIT = {"hidden_size": 8, "num_attention_heads": 2, "intermediate_size": 8, "num_hidden_layers": 2, "patch_size": 56}
STAGES = {"hidden_sizes": [4, 4, 4, 4], "depths": [1, 1, 1, 1]}
FAMILIES = {
    "ViT": VIT,
    "DeiT": VIT,
    "Levit": {"hidden_sizes": [16] * 3, "num_attention_heads": [1] * 3, "depths": [1] * 3, "key_dim": [4] * 3},
    "PoolFormer": STAGES,
    "ConvNext": STAGES,
}


def saved(folder, family, **keys):
    config = getattr(transformers, f"{family}Config")(**FAMILIES[family], num_labels=3, **keys)
    kind = f"{family}ForImageClassification" + ("WithTeacher" if family == "DeiT" else "")  # as it is published
    getattr(transformers, kind)(config).save_pretrained(folder)
    (processor := getattr(transformers, f"{family}ImageProcessorPil")()).save_pretrained(folder)
    return processor


@pytest.mark.parametrize(
    ("framework", "family"), [*(("torch", family) for family in FAMILIES), ("keras", "ViT"), ("keras", "DeiT")]
)
def test_the_same_part_of_an_image_is_seen(tmp_path, framework, family):
    own = saved(tmp_path, family)(PHOTO, do_rescale=False, do_normalize=False, return_tensors="np")["pixel_values"]
    seen = framed(PHOTO, Model(tmp_path, framework=framework).info.framing)
    np.testing.assert_allclose(seen, np.moveaxis(own[0], 0, -1), atol=2)  # a pixel is about one level


@pytest.mark.parametrize("framework", ["keras", "torch"])
@pytest.mark.parametrize(
    ("problem", "head"), [("multi_label_classification", "sigmoids"), ("regression", "regression")]
)
def test_its_logits_are_what_it_was_trained_for(tmp_path, framework, problem, head):
    saved(tmp_path, "ViT", problem_type=problem)
    assert Model(tmp_path, framework=framework).info.head == head


def test_its_own_file_of_weights_loads_as_weights(tmp_path):
    for name in ("first", "tuned"):
        saved(tmp_path / name, "ViT")
    model = Model(tmp_path / "first", framework="torch", weights=tmp_path / "tuned/model.safetensors")
    assert model.info.weights_sha256 == Model(tmp_path / "tuned", framework="torch").info.weights_sha256
