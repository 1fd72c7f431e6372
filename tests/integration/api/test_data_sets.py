"""Data sets of each library give the tables that the same images give as arrays."""

import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torch.utils.data import DataLoader, Dataset, TensorDataset

import robust_tcav
from marks import PHOTOS, mark_module
from robust_tcav import StudyError
from robust_tcav.api import images as gathering
from shard_files import encoded

IMAGES, LABELS = np.concatenate([PHOTOS["sky"], PHOTOS["sea"]]), np.repeat([0, 1], 30)
TENSORS = torch.tensor(IMAGES).movedim(3, 1), torch.tensor(LABELS)
KEYS = {"pixels": (0, 1), "size": 16, "layers": "colours", "sets": 2, "sizes": 20, "seeds": 1, "labels": ["sky", "sea"]}


def scored(classes, **keys):
    concepts = {"mark": DataLoader(torch.tensor(PHOTOS["marked"]), batch_size=7)}
    return robust_tcav.score(
        mark_module(32), classes, concepts, [(image, 0) for image in PHOTOS["random"]], **KEYS | keys
    )


class NumberedOtherwise(Dataset):
    """As torchvision's ImageFolder, which sorts its names. It never raises IndexError."""

    classes = ("sea", "sky")

    def __len__(self):
        return 60

    def __getitem__(self, number):
        return Image.fromarray(IMAGES[number % 60]), 1 - LABELS[number % 60]


def of_tensorflow():
    import tensorflow as tf

    return tf.data.Dataset.from_tensor_slices((IMAGES, np.eye(2)[LABELS])).batch(7)


FORMS = {
    "Dataset": lambda: TensorDataset(*TENSORS),
    "names": NumberedOtherwise,
    "DataLoader": lambda: DataLoader(TensorDataset(*TENSORS), batch_size=7, shuffle=True),
    "loader of rows": lambda: DataLoader([{"pixel_values": x, "labels": y} for x, y in zip(*TENSORS, strict=True)], 7),
    "tf.data": of_tensorflow,
    "encoded rows": lambda: (
        {"id": 1, "picture": {"bytes": encoded(image), "path": None}, "label": ["sky", "sea"][label]}
        for image, label in zip(IMAGES, LABELS, strict=True)
    ),
}


@pytest.fixture(scope="module")
def expected():
    return scored({"sky": PHOTOS["sky"], "sea": PHOTOS["sea"]})


@pytest.mark.parametrize("form", FORMS)
def test_one_labelled_data_set_stands_for_the_classes(form, expected):
    results = scored(FORMS[form]())
    for name in ("ranking", "summary", "classes"):
        one, other = (given.tables[name].sort_values("class", ignore_index=True) for given in (results, expected))
        pd.testing.assert_frame_equal(one, other)


def test_data_that_would_be_misread_or_never_end_is_refused(monkeypatch):
    with pytest.raises(StudyError, match="labels 0 and 1, so they are not one class"):
        scored({"sea": TensorDataset(*TENSORS)})
    with pytest.raises(StudyError, match="never ends"):
        scored(of_tensorflow().repeat())
    with pytest.raises(StudyError, match="is damaged"):
        scored([{"image": b"text", "label": 0}])
    with pytest.raises(StudyError, match="with labels"):
        scored([{"image": image, "labels": [0, 1]} for image in IMAGES])
    (three := NumberedOtherwise()).classes = ("boat", "sea", "sky")
    with pytest.raises(StudyError, match="numbers 3 labels, but the model has 2"):
        scored(three, size=None, labels=None)
    monkeypatch.setattr(gathering, "MOST_IMAGES", 100)
    with pytest.raises(StudyError, match="has more than"):
        scored({"sea": itertools.cycle(IMAGES)})


def test_a_stream_is_not_held_in_memory():
    stream = (np.full((200, 200, 3), number, np.uint8) for number in range(200))
    tracemalloc.start()
    images = gathering.gather(stream, "images", lambda: None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.1 * 200 * 200 * 200 * 3
    assert [image.array[9, 9, 0] for image in images] == list(range(200))
