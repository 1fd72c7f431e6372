import pytest

from robust_tcav.backends.info import ModelInfo
from robust_tcav.core.messages import StudyError

NAMES = ["tabby_cat", "lion, king of beasts", "crane", "crane", "0", "Lion"]
INFO = ModelInfo.model_construct(head="softmax", class_count=6, class_names=NAMES)


@pytest.mark.parametrize(
    ("label", "index"), [(0, 0), ("0", 4), ("3", 3), ("Tabby cat", 0), ("king of beasts", 1), ("Lion", 5)]
)
def test_a_label_is_an_index_or_a_name(label, index):
    assert INFO.find_label(label, NAMES, "place") == index


@pytest.mark.parametrize(
    ("label", "names", "cure"),
    [
        ("tabbycat", NAMES, "Did you mean 'tabby_cat'"),
        ("crane", NAMES, "names the classes 2 and 3. Give an index"),
        (6, NAMES, "from 0 to 5"),
        (-1, NAMES, "from 0 to 5"),
        ("zebra", None, "list them under its key labels"),
    ],
)
def test_a_bad_label_gets_its_cure(label, names, cure):
    with pytest.raises(StudyError, match=cure):
        INFO.find_label(label, names, "place")


def test_own_names_must_cover_the_outputs():
    with pytest.raises(StudyError, match="2 names given, but the model has 6"):
        INFO.names_of_classes(["a", "b"], "place")
