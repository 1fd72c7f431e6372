import pytest

from robust_tcav.core.messages import StudyError
from robust_tcav.study.reading import read_study

MODEL = "models: {net: hf://a/b}\n"
CLASSES = "classes: {sea: sea, sky: sky}\n"
ASKED = f"{CLASSES}negatives: random\nconcepts: {{mark: marks}}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLASSES, r"no concepts.*experiments: \[discover\]"),
        ("classes: {sea: sea}\nexperiments: [discover]", "Add a second class, or random images"),
        (f"{CLASSES}experiments: [discover, maps]", "experiments.maps: it needs a concept"),
        (f"{CLASSES}experiments: {{discover: {{components: 1000}}}}", "components: .* 100"),
        (f"{ASKED}experiments: [search]", "experiments.search.photos: this is required"),
        (f"{ASKED}experiments: {{search: {{photos: train, by: label}}}}", "photos must be a table"),
        (f"{CLASSES}concepts: {{mark: {{component: a.json, count: 5}}}}", "takes no count"),
        (
            f"{CLASSES}concepts: {{mark: {{path: a, found_in: b}}}}",
            "found_in belongs to box, masks, annotations, component, words or regions",
        ),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    (tmp_path / "study.yaml").write_text(MODEL + text)
    with pytest.raises(StudyError, match=message):
        read_study(tmp_path / "study.yaml")
