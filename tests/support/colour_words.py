"""A describer that knows only colours, and images whose green field a network may use.

The describer is a real CLIP model with weights that are set by hand. It embeds a crop as its mean colour, and a text as
one of its words. Any word that is not a colour points in a random direction.
"""

import re

import numpy as np
from PIL import Image

from marks import GREEN, SEA, SKY, noise
from robust_tcav.words.vocabulary import built_in_words

WIDTH = 32
FIELD = 8  # of an image's 16 rows
FILLERS = ["[UNK]", "[PAD]", "[END]", "a", "an", "the", "photo", "of", ".", "colour"]
COLOURS = {"green": GREEN, "blue": (100, 100, 140), "red": (140, 100, 100), "lawn": (20, 235, 0)}
# From a pixel between 0 and 1 to how far its channels differ. Each has its opposite, so layer norm only rescales.
CHROMA = np.array([[1, -1, 0], [-1, 1, 0], [0, 1, -1], [0, -1, 1], [-1, 0, 1], [1, 0, -1]], np.float32)
GREY = [1.0, -1.0]  # in every embedding, so that a crop with hardly any colour has none of the colours


def save_describer(folder):
    import torch
    import transformers
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

    known = {token for words in built_in_words() for token in re.findall(r"\w+", words.lower())}
    tokens = [*FILLERS, *COLOURS, *sorted(known - {*FILLERS, *COLOURS})]  # the last in this order stands for a text
    splitter = Tokenizer(models.WordLevel({token: number for number, token in enumerate(tokens)}, "[UNK]"))
    splitter.normalizer = normalizers.Lowercase()
    splitter.pre_tokenizer = pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=splitter, pad_token="[PAD]").save_pretrained(folder)
    scaling = {"image_mean": [0, 0, 0], "image_std": [1, 1, 1]}
    transformers.CLIPImageProcessorPil(size={"shortest_edge": 4}, crop_size=4, **scaling).save_pretrained(folder)

    sizes = {"hidden_size": WIDTH, "intermediate_size": 4, "num_attention_heads": 1}
    text = {"vocab_size": len(tokens), "num_hidden_layers": 0, "max_position_embeddings": 12}
    text |= {"bos_token_id": 1, "eos_token_id": 2}
    vision = {"image_size": 4, "patch_size": 4, "num_hidden_layers": 1}
    config = transformers.CLIPConfig(text_config=sizes | text, vision_config=sizes | vision, projection_dim=WIDTH)
    model = transformers.CLIPModel(config)
    weights = model.state_dict()
    for name, values in weights.items():
        if name.endswith(("v_proj.weight", "out_proj.weight", "projection.weight")):
            values.copy_(torch.eye(WIDTH))
        else:
            values.fill_("norm" in name and name.endswith("weight"))
    weights["vision_model.embeddings.patch_embedding.weight"][:6] = torch.tensor(CHROMA)[..., None, None]
    weights["vision_model.embeddings.position_embedding.weight"][1, 6:8] = torch.tensor(GREY)
    meanings = np.random.default_rng(0).normal(size=(len(tokens), WIDTH))
    meanings[tokens.index("purple"), :8] = 0
    for name, colour in COLOURS.items():
        meanings[tokens.index(name)] = np.pad([*CHROMA @ colour * 16 / 255, *GREY], (0, WIDTH - 8))
    weights["text_model.embeddings.token_embedding.weight"].copy_(torch.tensor(meanings))
    model.save_pretrained(folder)
    return folder


def with_field(images, field=GREEN):
    """At the top of half of them, and at the bottom of the others."""
    images = images.copy()
    field = np.broadcast_to(field, images.shape)
    images[::2, :FIELD] = field[::2, :FIELD]
    images[1::2, -FIELD:] = field[1::2, -FIELD:]
    return images


# A sky's field is grey. Neither field is bluer than it is red, so only a network that reads green can tell them apart.
IMAGES = {"sea": with_field(noise(60, 0, SEA)), "sky": with_field(noise(60, 1, SKY), noise(60, 6))}


def save_images(folder):
    for name, images in IMAGES.items():
        (folder / name).mkdir(parents=True)
        for number, image in enumerate(images):
            Image.fromarray(image).save(folder / name / f"{number:02}.png")
    return {name: folder / name for name in IMAGES}
