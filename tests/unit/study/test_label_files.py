import pytest

from robust_tcav.backends.info import indices_of
from robust_tcav.core.messages import StudyError
from robust_tcav.study.labels import class_names_of

FILES = [
    ("a.txt", "lion, king of beasts\nzebra\nsorrel\n"),
    ("a.txt", "n02129165 lion, king of beasts\nn02391049 zebra\nn02389026 sorrel\n"),
    ("a.txt", "2: sorrel\n0: lion, king of beasts\n\n1: zebra\n"),
    ("a.txt", "1 lion\n2 zebra\n3 sorrel"),
    ("a.txt", "{0: 'lion, king of beasts',\n 1: 'zebra',\n 2: 'sorrel'}"),
    ("a.csv", 'index;name;\n0;"lion, king of beasts";\n1;zebra;\n2;sorrel;\n;;\n'),
    ("a.csv", '"lion, king of beasts"\nzebra\nsorrel\n'),
    ("a.csv", "zebra,1\nsorrel,2\nlion,0\n"),
    ("a.csv", "animal;output\nzebra;1\nsorrel;2\nlion;0\n"),
    ("a.csv", 'sep=,\nOur classes\n"index","name"\n"0","lion"\n"1","zebra"\n"2","sorrel"\n'),
    ("a.csv", ",0\n0,lion\n1,zebra\n2,sorrel\n"),
    ("a.csv", "class_index,class\n0,lion\n1,zebra\n2,sorrel\n"),
    ("a.json", '["lion", "zebra", "sorrel"]'),
    ("a.json", '{"zebra": 1, "lion": 0, "sorrel": 2}'),
    ("a.json", '{"1": ["n02391049", "zebra"], "0": ["n02129165", "lion"], "2": ["n02389026", "sorrel"]}'),
    ("config.json", '{"size": 3, "id2label": {"2": "sorrel", "0": "lion", "1": "zebra"}}'),
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("name", "text"), FILES)
def test_each_form_gives_the_same_classes_also_as_windows_saves_it(tmp_path, name, text, encoding):
    (tmp_path / name).write_text(text, encoding, newline="\n" if encoding == "utf-8" else "\r\n")
    names = class_names_of(name, tmp_path)
    wanted = {"lion": 0, "king of beasts": 0, "zebra": 1, "n02391049": 1, "sorrel": 2}
    assert len(names) == 3
    assert all(indices_of(label, names) == [index] for label, index in wanted.items() if label in text)


FOLDERS = "\n".join(sorted(f"{number} c{number}" for number in range(12)))
NUMBERS_THAT_NAME = ["50 km/h\n30 km/h", "0 days\n3 days\n6 days", "3 stars\n2 stars\n1 star", FOLDERS]


@pytest.mark.parametrize("text", ["0 lion\n1 zebra", "n02129165 lion\nn02391049 zebra", *NUMBERS_THAT_NAME])
def test_a_whole_line_names_its_class_too(tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    found = [indices_of(line, class_names_of("a.txt", tmp_path)) for line in text.splitlines()]
    assert found == [[index] for index in range(text.count("\n") + 1)]


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [
        ("a.json", '{"2": "rose", "1": "tulip"}', "they start at 1"),
        ("a.json", '{"cat": 0, "dog": 2}', "there is no 1"),
        ("a.json", '{"0": 1, "1": 2, "2": 0}', "indices on both sides"),
        ("a.json", '{"model_type": "vit"}', "has no id2label"),
        ("a.json", '{"cat": 0', "not valid JSON"),
        ("a.txt", "2 rose\n1 tulip", "'rose' may be output 0, by its line"),
        ("a.txt", FOLDERS.replace("c10", "rose"), "'rose' may be output 2, by its line"),
        ("a.csv", "rose,2\ntulip,1", "they start at 1"),
        ("a.txt", "0 cat\n0 rose\n2 cow", "not in order"),
    ],
)
def test_an_ambiguous_file_says_why(tmp_path, name, text, why):
    (tmp_path / name).write_text(text)
    with pytest.raises(StudyError, match=why):
        indices_of("rose", class_names_of(name, tmp_path))


def test_an_accent_may_be_a_character_of_its_own():
    assert indices_of("z\u00e8bre", ["lion", "ze\u0300bre"]) == [1]
