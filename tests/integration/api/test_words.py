"""Words from Python, with a describer that knows only colours and networks whose use of green is set by hand."""

import logging
import shutil

import numpy as np
import pandas as pd
import pytest

import robust_tcav
from colour_words import FIELD, IMAGES, save_describer, with_field
from marks import SEA, SKY, mark_module, mark_network, marked, noise
from robust_tcav import StudyError
from robust_tcav.words import settings

KEYS = {"pixels": (0, 1), "labels": ["sky", "sea"], "layers": "colours", "head": "softmax"}
ON_GREEN = 6
TRUTH = ON_GREEN * 2 * FIELD / 16  # the network's first channel reads 2 on green
GREEN = {"green": {"words": "something green"}}


@pytest.fixture(scope="module")
def describer(tmp_path_factory):
    return save_describer(tmp_path_factory.mktemp("describer"))


def rows_of_sea(table, key):
    return table[table["class"] == "sea"].set_index(key)


@pytest.mark.parametrize("network", [mark_network, mark_module])
def test_a_scan_names_the_field_and_measures_what_it_adds(network, describer):
    found = robust_tcav.scan(network(ON_GREEN), IMAGES, describer=describer, **KEYS)
    first = rows_of_sea(found.words, "rank").loc[1]
    assert (first["words"], first["finding"]) == ("a green colour", "relies")
    assert first["reliance"] == pytest.approx(TRUTH, rel=0.15)
    assert "a lawn" in first["similar_words"] and "a lawn" not in set(found.words["words"])
    assert first["photos"] == 30  # the half that the describer never saw
    assert "sea relies on a green colour" in str(found)
    crops = found.tables["scan_examples"].query("words == 'a green colour'")["picture"]
    assert np.stack(crops)[..., 1].mean() > 240
    assert found.plot().axes


def test_a_network_that_ignores_the_field_is_not_said_to_rely_on_it(describer):
    found = robust_tcav.scan(mark_module(0), IMAGES, words="something green", describer=describer, **KEYS)
    rows = rows_of_sea(found.words, "words")
    assert rows.loc["something green", "finding"] == "does not rely"
    assert "sky relies on a red colour" in str(found)  # which it does use


def test_added_words_always_get_a_row_and_a_vocabulary_replaces_the_built_in_one(describer):
    keys = {"words": ["a purple colour"], "vocabulary": ["something green", "seas"], "describer": describer}
    found = robust_tcav.scan(mark_module(ON_GREEN), IMAGES, **keys, **KEYS)
    rows = rows_of_sea(found.words, "words")
    assert rows["obstacle"].fillna("").to_dict() == {"something green": "", "a purple colour": "not shown"}
    assert "The images do not show a purple colour" in str(found)


def test_a_class_is_not_said_to_rely_on_its_own_name(describer):
    classes = {"Lawns": IMAGES["sea"], "sky": IMAGES["sky"]}
    keys = KEYS | {"labels": ["sky", "Lawns"], "vocabulary": ["a lawn", "a red colour"], "describer": describer}
    assert "a lawn" not in set(robust_tcav.scan(mark_module(ON_GREEN), classes, **keys).words["words"])


def test_one_class_is_scanned_against_negatives(describer):
    classes = {"sea": IMAGES["sea"]}
    with pytest.raises(StudyError, match="Add a second class"):
        robust_tcav.scan(mark_module(ON_GREEN), classes, describer=describer, **KEYS)
    found = robust_tcav.scan(mark_module(ON_GREEN), classes, noise(40, 2), describer=describer, **KEYS)
    assert found.words.loc[0, "words"] in ("a green colour", "a lawn")
    assert found.words.loc[0, "reliance"] == pytest.approx(TRUTH, rel=0.15)


@pytest.mark.parametrize(("on_green", "passes"), [(ON_GREEN, False), (0, True)])
def test_a_release_check_follows_the_truth(on_green, passes, describer):
    results = robust_tcav.score(
        mark_module(on_green), IMAGES, GREEN, rejects={"sea": "green"}, describer=describer, **KEYS
    )
    row = rows_of_sea(results.ranking, "concept").loc["green"]
    assert results.passed == passes
    assert (row["finding"], row["evidence"]) == ("does not rely" if passes else "relies", "layer")


def test_words_that_the_images_do_not_show_never_pass(describer):
    concepts = {"purple": {"words": "a purple colour"}}
    results = robust_tcav.score(mark_module(0), IMAGES, concepts, rejects="purple", describer=describer, **KEYS)
    assert not results.passed
    assert set(results.ranking["obstacle"]) == {"not shown"}
    assert "did not find these words" in str(results)
    with pytest.raises(StudyError, match="do not show “purple”"):
        robust_tcav.repair(mark_module(0), IMAGES, concepts, describer=describer, **KEYS)


@pytest.mark.parametrize("negatives", [None, noise(100, 2)], ids=["alone", "with negatives"])
def test_a_cue_that_every_class_shows_is_never_cleared_for_that(negatives, describer):
    classes = {"sea": noise(60, 0, SEA), "sky": noise(60, 1, SKY)}
    for images in classes.values():
        images[:, :10] = (0, 255, 0)
    model = mark_module(ON_GREEN)
    model.last.bias.data[1] -= ON_GREEN * 2 * 10 / 16  # so it finds seas, but only while the field is there
    results = robust_tcav.score(model, classes, GREEN, negatives, rejects={"sea": "green"}, describer=describer, **KEYS)
    assert not results.passed
    finding = rows_of_sea(results.ranking, "concept").loc["green", "finding"]
    assert finding == ("inconclusive" if negatives is None else "relies")


def test_a_flat_cue_is_erased_as_far_as_the_other_class_lacks_it(describer):
    classes = {"sea": IMAGES["sea"], "sky": np.concatenate([with_field(IMAGES["sky"][:15]), IMAGES["sky"][15:]])}
    found = robust_tcav.scan(mark_module(ON_GREEN), classes, describer=describer, **KEYS)
    assert rows_of_sea(found.words, "words").loc["a green colour", "reliance"] == pytest.approx(0.75 * TRUTH, rel=0.25)


def test_words_need_a_layer_with_places(describer):
    with pytest.raises(StudyError, match="words need a feature map"):
        robust_tcav.score(mark_module(0), IMAGES, GREEN, describer=describer, **KEYS | {"layers": "pooled"})


def test_a_cue_that_the_classes_lack_is_found_in_other_images(describer):
    classes = {"sea": noise(60, 0, SEA), "sky": IMAGES["sky"]}
    concepts = {"green": GREEN["green"] | {"found_in": with_field(noise(40, 5))}}
    results = robust_tcav.score(
        mark_module(ON_GREEN), classes, concepts, rejects={"sea": "green"}, describer=describer, **KEYS
    )
    assert rows_of_sea(results.ranking, "concept").loc["green", ["finding", "test"]].tolist() == ["relies", "add"]


def test_a_concept_gets_the_scans_number_and_a_tcav_score(describer):
    model = mark_module(ON_GREEN)
    found = robust_tcav.scan(model, IMAGES, words="something green", describer=describer, **KEYS)
    results = robust_tcav.score(model, IMAGES, GREEN, describer=describer, **KEYS)
    assert rows_of_sea(results.ranking, "concept").loc["green", "reliance"] == pytest.approx(
        rows_of_sea(found.words, "words").loc["something green", "reliance"],
        rel=1e-5,  # the two run the network in other batches, and it has 32 bits
    )
    assert results.summary.set_index("class")["score_mean"].to_dict() == {"sea": 1, "sky": 0}


def test_saved_regions_need_no_describer(describer, tmp_path):
    model = mark_module(ON_GREEN)
    first = robust_tcav.score(model, IMAGES, GREEN, describer=describer, **KEYS)
    first.save_regions("green", file := tmp_path / "green.json")
    second = robust_tcav.score(model, IMAGES, {"green": {"regions": file}}, describer=False, **KEYS)
    pd.testing.assert_frame_equal(first.ranking, second.ranking)
    others = {"sea": noise(30, 7, SEA), "sky": noise(30, 8, SKY)}
    with pytest.raises(StudyError, match=r"cannot be found\. Give found_in"):
        robust_tcav.score(model, others, {"green": {"regions": file}}, **KEYS)


def test_a_search_finds_the_images_that_show_the_words(describer):
    searched = {"sea": IMAGES["sea"], "sky": np.concatenate([with_field(noise(15, 3, SKY)), noise(45, 4, SKY)])}
    keys = {"negatives": noise(40, 2), "describer": describer}
    shares = robust_tcav.search(mark_module(0), searched, GREEN, **keys, **KEYS).shares
    assert shares.set_index("subset")["share"].to_dict() == {"sea": 1, "sky": 0.25}


def test_a_repair_takes_the_words_out(describer):
    import torch

    def effect_of_field(model):
        images = torch.tensor(np.stack([with_field(plain := noise(20, 9)), plain]) / 255).float().movedim(-1, 2)
        with torch.no_grad():
            return float((model(images[0]) - model(images[1])).diff().mean())

    model = mark_module(ON_GREEN)
    repaired = robust_tcav.repair(model, IMAGES, GREEN, describer=describer, **KEYS).model
    assert abs(effect_of_field(repaired)) < 0.25 * effect_of_field(model)


def test_a_small_mark_is_named_and_what_every_class_shows_is_not(describer):
    classes = {"sea": marked(noise(40, 0, SEA)), "sky": noise(40, 1, SEA)}
    keys = KEYS | {"components": 2, "describer": describer}
    found = robust_tcav.discover(mark_module(32), classes, **keys)
    assert found.components.set_index(["class", "component"])["name"]["sea", 1] == "a green colour"
    assert "a blue colour" not in set(found.components["name"])
    assert "relies on component 1 (a green colour)" in str(found)
    unnamed = robust_tcav.discover(mark_module(32), classes, **keys | {"describer": False})
    assert set(unnamed.components["name"]) == {"unnamed"}


def test_a_describer_that_nobody_asked_for_may_fail(describer, tmp_path, monkeypatch):
    shutil.copy(describer / "config.json", tmp_path)
    monkeypatch.setenv(settings.VARIABLE, str(tmp_path))
    classes = {"sea": marked(noise(20, 0, SEA)), "sky": noise(20, 1, SKY)}
    [warning] = robust_tcav.discover(mark_module(32), classes, components=2, **KEYS).warnings
    assert warning.startswith("The components are unnamed")
    with pytest.raises(StudyError, match="cannot be loaded"):
        robust_tcav.discover(mark_module(32), classes, components=2, describer=tmp_path, **KEYS)


def test_a_new_model_or_word_embeds_no_image_again(describer, caplog):
    robust_tcav.scan(mark_module(0), IMAGES, describer=describer, **KEYS)
    with caplog.at_level(logging.INFO, "robust_tcav.progress"):
        robust_tcav.scan(mark_module(3), IMAGES, words="quite blue", describer=describer, **KEYS)
    assert [text for text in caplog.messages if "describer saw" in text] == ["the describer saw 1 word"]
