import pytest

from projects import REPOSITORY
from robust_tcav.core.messages import StudyError
from robust_tcav.images.word_regions import read_word_regions
from robust_tcav.study.reading import read_study
from robust_tcav.words import settings
from robust_tcav.words.settings import DEFAULT, chosen_describer
from robust_tcav.words.vocabulary import read_words

START = "models: {net: net.keras}\nclasses: {sea: sea, sky: sky}\n"


def study_of(text, folder):
    (file := folder / "study.yaml").write_text(START + text, encoding="utf-8")
    return read_study(file)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("concepts: {rock: {words: ' '}}", "it is empty"),
        ("concepts: {rock: {words: [rock, stone]}}", "one word or phrase"),
        ("concepts: {rock: {words: " + "rock " * 50 + "}}", "over 200 characters"),
        ("concepts: {rock: {words: rock, count: 5}}", "take no count"),
        ("concepts: {rock: {words: rock, regions: rock.json}}", "exactly one of"),
        ("experiments: [scan]\ndescriber: hf://siglip", "hf://owner/name"),
        ("experiments: [scan]\ndescriber: true", "or a folder, or false"),
        ("experiments: {scan: {vocabulary: words.txt}}", "There is no file at"),
    ],
)
def test_a_mistake_is_named(text, message, tmp_path):
    with pytest.raises(StudyError, match=message):
        study_of(text, tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_vocabulary_is_read_as_editors_save_it(encoding, tmp_path):
    text = "# mine\r\n\r\n  a café  terrace \r\nsnow\r\nsnow\r\n1984"
    (tmp_path / "words.txt").write_bytes(text.encode(encoding))
    scan = study_of("experiments: {scan: {words: mud, vocabulary: words.txt}}", tmp_path).experiments.scan
    assert scan.words_to_find() == (["mud"], ["a café terrace", "snow", "1984"])


@pytest.mark.parametrize(
    ("text", "message"), [("# none", "no words"), ("mud, snow, sand", "one line"), ("x\n" * 20_001, "may have 20,000")]
)
def test_a_file_that_is_no_vocabulary_is_refused(text, message, tmp_path):
    (file := tmp_path / "words.txt").write_text(text)
    with pytest.raises(StudyError, match=message):
        read_words(file)


def test_without_its_packages_only_a_needed_describer_is_an_error(monkeypatch, tmp_path):
    monkeypatch.delenv(settings.VARIABLE)
    monkeypatch.setattr(settings, "find_spec", lambda package: package != "transformers")
    assert chosen_describer(None, False, True, tmp_path) is None
    with pytest.raises(StudyError, match=r"robust-tcav\[words\]"):
        chosen_describer(None, True, True, tmp_path)
    monkeypatch.setattr(settings, "find_spec", lambda package: True)
    assert chosen_describer(None, False, True, tmp_path).source == DEFAULT
    assert chosen_describer(False, False, True, tmp_path) is None
    with pytest.raises(StudyError, match="turned off"):
        chosen_describer(False, True, True, tmp_path)
    with pytest.raises(StudyError, match=r"no config\.json"):
        chosen_describer(str(tmp_path), True, True, tmp_path)


def test_stored_regions_still_open():
    stored = read_word_regions(REPOSITORY / "tests/stored/words-1.json", "concepts.green")
    assert (stored.words, stored.is_shown, len(stored.crops)) == ("something green", True, 30)
    assert {region.photo for region in stored.regions()} <= set(stored.found_in)
    with pytest.raises(StudyError, match="does not hold the regions of any words"):
        read_word_regions(REPOSITORY / "tests/stored/component-2.json", "concepts.green")
