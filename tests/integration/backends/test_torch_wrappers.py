"""Models that are not plain classifiers of images: two towers, embeddings, clips, and heads outside PyTorch."""

import sys

import numpy as np
import pytest
import torch
from torch import nn

from robust_tcav import Model, StudyError

INPUTS = np.random.default_rng(0).random((3, 8, 8, 3), np.float32)
TEXTS = ["zebra", "a horse", "lion"]


def two_towers(kind, folder):
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers

    tower = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2}
    text = tower | {"vocab_size": 7, "max_position_embeddings": 4, "eos_token_id": 2}
    config = getattr(transformers, f"{kind}Config")(
        text_config=text, vision_config=tower | {"image_size": 8, "patch_size": 4}
    )
    model = getattr(transformers, f"{kind}Model")(config).eval()
    words = Tokenizer(
        models.WordLevel({word: n for n, word in enumerate(["_", "?", ".", "a", "horse", "lion", "zebra"])}, "?")
    )
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="_", unk_token="?")
    for part in (model, tokenizer):
        part.save_pretrained(folder)
    return model, tokenizer(TEXTS, padding="max_length", max_length=4, return_tensors="pt")["input_ids"]


@pytest.mark.parametrize("kind", ["CLIP", "Siglip"])
def test_the_labels_of_a_model_of_images_and_texts_are_its_prompts(kind, tmp_path):
    whole, tokens = two_towers(kind, tmp_path)
    mask = {"attention_mask": tokens > 0} if kind == "CLIP" else {}
    expected = whole(input_ids=tokens, **mask, pixel_values=torch.tensor(INPUTS).movedim(3, 1)).logits_per_image
    for source in (tmp_path, type(whole).from_pretrained(tmp_path)):
        model = Model(source, labels=TEXTS, pixels=(0, 1), size=8)
        assert model.loaded.logits(INPUTS) == pytest.approx(expected.numpy(force=True), abs=1e-4)
        assert (model.labels, model.info.possible_heads) == (TEXTS, ["softmax"])
    with pytest.raises(StudyError, match="needs a text for each class"):
        Model(tmp_path, pixels=(0, 1), size=8)
    with pytest.raises(StudyError, match="tokenizer cannot be loaded"):
        Model(whole, labels=TEXTS, pixels=(0, 1), size=8)


def test_an_embedding_is_not_taken_for_classes():
    tower = nn.Sequential(nn.Conv2d(3, 4, 3), nn.Flatten(), nn.Linear(144, 512))
    with pytest.raises(StudyError, match="look like an embedding"):
        Model(tower, pixels=(0, 1), size=8)
    assert Model(tower, pixels=(0, 1), size=8, head="softmax").info.class_count == 512


class Frames(nn.Module):
    def __init__(self, order):
        super().__init__()
        self.order, self.body, self.head = order, nn.Conv2d(3, 5, 3), nn.Linear(5, 2)

    def forward(self, clips):
        if self.order is None:  # it takes the frames first, and would run on any order
            places = self.body(clips.view(-1, 3, 8, 8)).tanh()
            return self.head(places.mean((2, 3)).view(len(clips), -1, 5).mean(1))
        arranged = clips.permute(*self.order, 3, 4)
        places = self.body(arranged.flatten(0, 1)).tanh().unflatten(0, arranged.shape[:2])
        return self.head(places.mean((1 if self.order[0] == 0 else 0, 3, 4)))


@pytest.mark.parametrize("order", [(0, 2, 1), (0, 1, 2), None], ids=["channels first", "frames first", "viewed"])
def test_frames_that_are_folded_into_the_batch_are_further_places(order):
    clips = np.random.default_rng(0).random((2, 4, 8, 8, 3), np.float32)
    model = Model(network := Frames(order), pixels=(0, 1), size=[4, 8, 8]).loaded
    found = model.run(clips, ["body"], np.ones((2, 1), np.int32), "logit")
    places = network.body(torch.tensor(clips).flatten(0, 1).movedim(3, 1)).movedim(1, 3).unflatten(0, (2, 4))
    [gradients] = torch.autograd.grad(network.head(places.tanh().mean((1, 2, 3)))[:, 1].sum(), places)
    assert found.activations["body"] == pytest.approx(places.numpy(force=True), abs=1e-5)
    assert found.gradients[0]["body"] == pytest.approx(gradients.numpy(), abs=1e-6)
    swapped = model.continue_from("body", found.activations["body"][::-1].reshape(2, -1), clips)
    assert swapped == pytest.approx(found.logits[::-1], abs=1e-5)


def test_frames_of_several_clips_in_turn_are_not_taken_for_one_clips():
    layers = Model(Frames((2, 0, 1)), pixels=(0, 1), size=[4, 8, 8]).layers.set_index("name")
    assert "no axis for the images" in layers.loc["body", "unusable"]


class Ending(nn.Sequential):
    def __init__(self, ending):
        super().__init__(nn.Conv2d(3, 4, 3), nn.Flatten(), nn.Linear(144, 3))
        self.ending = ending

    def forward(self, images):
        return self.ending(super().forward(images))


def test_probabilities_beside_their_logits_are_one_output():
    info = Model(Ending(lambda logits: (logits.softmax(1), logits)), pixels=(0, 1), size=8).info
    assert (info.class_count, info.possible_heads) == (3, ["softmax"])


@pytest.mark.parametrize(
    ("ending", "cure"),
    [
        (lambda logits: torch.tensor(logits.numpy()), "scikit-learn head into a Linear"),
        (lambda logits: torch.tensor(logits.detach().numpy()), "scikit-learn head into a Linear"),
        (lambda logits: __import__("no_such_package"), "Install the package that has the module no_such_package"),
        (lambda logits: logits @ torch.ones(7, 2), "Check size"),
    ],
)
def test_a_model_that_fails_gets_the_cure_for_its_cause(ending, cure):
    with pytest.raises(StudyError, match=cure):
        Model(Ending(ending), pixels=(0, 1), size=8)


def test_an_adapter_without_peft_names_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "peft", None)
    (tmp_path / "adapter_config.json").write_text("{}")
    with pytest.raises(StudyError, match="pip install peft"):
        Model(tmp_path, pixels=(0, 1), size=8)
