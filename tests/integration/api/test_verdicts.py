"""The release check on networks that are wired by hand, so that the truth about each cue is known."""

import numpy as np
import pytest
from PIL import Image

import robust_tcav

LESION, TAG = (255, 255, 0), (255, 0, 255)
STAMP = {"stamp": Image.new("RGBA", (8, 8), TAG), "size": 0.25}
KEYS = {"pixels": (0, 1), "labels": ["well", "sick"], "layers": "colours", "sets": 3, "sizes": 20, "seeds": 1}


def plain(count, seed):
    """Never as bright as a mark."""
    return np.random.default_rng(seed).integers(64, 192, (count, 16, 16, 3), np.uint8)


def marked(images, colour, count=None):
    images, rng = images.copy(), np.random.default_rng([len(images), *colour])
    for image in images[:count]:
        top, left = rng.integers(5) + 8 * (colour == TAG), rng.integers(13)  # so that neither hides the other
        image[top : top + 4, left : left + 4] = colour
    return images


SICK, WELL, NEGATIVES = marked(plain(40, 0), LESION), plain(40, 1), plain(60, 2)
FORMS = {
    "stamp": STAMP,
    "pairs": {"with": marked(plain(30, 3), TAG), "without": plain(30, 3)},
    "folder": marked(plain(30, 3), TAG),
}


def wired(lesion, tag, bias, scale=1, framework="torch", both=0, sees_tag=True):
    """The log-odds of sick are `bias`, plus `lesion` and `tag` for each mark. The tag adds `both` to both logits."""
    first = np.array([[2, 2, -4], np.multiply([2, -4, 2], sees_tag), [0.1, 0, 0]], np.float32).T
    offsets = np.array([-3, -3, 0], np.float32)
    last = scale * np.array([[0, lesion], [both, both + tag], [0, 1]], np.float32)
    biases = scale * np.array([0, bias], np.float32)
    if framework == "keras":
        import keras

        layers = [keras.layers.Conv2D(3, 1, activation="relu", name="colours"), keras.layers.GlobalMaxPooling2D()]
        model = keras.Sequential([keras.Input((16, 16, 3)), *layers, keras.layers.Dense(2)])
        model.set_weights([first[None, None], offsets, last, biases])
        return model
    import torch
    from torch import nn

    model = nn.Sequential()
    model.add_module("colours", nn.Sequential(nn.Conv2d(3, 3, 1), nn.ReLU()))
    model.add_module("last", nn.Sequential(nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(3, 2)))
    for weight, values in zip(model.parameters(), (first.T[..., None, None], offsets, last.T, biases), strict=True):
        weight.data = torch.tensor(values)
    return model.eval()


def checked(model, concept=STAMP, sick=SICK, well=WELL, **keys):
    classes = {"sick": sick, "well": well}
    results = robust_tcav.score(
        model, classes, {"tag": concept}, NEGATIVES, **{"rejects": {"sick": "tag"}} | KEYS | keys
    )
    return results, results.ranking.set_index("class").loc["sick"]


def words(results):
    return " ".join(repr(results).split())


@pytest.mark.parametrize("framework", ["torch", "keras"])
def test_a_stamp_that_switches_the_class_off_fails(framework):
    results, row = checked(wired(8, -10, -4, framework=framework), well=marked(WELL, TAG))
    assert (results.passed, row["finding"], row["evidence"]) == (False, "counts against", "pixels")
    assert row["reliance"] == pytest.approx(-10, rel=0.02)


@pytest.mark.parametrize("form", FORMS)
def test_a_cue_that_the_classs_images_lack_fails(form):
    results, row = checked(wired(8, 10, -4), FORMS[form])
    assert (results.passed, row["finding"]) == (False, "relies")
    assert row[["evidence", "reliance"]].tolist() == [
        "layer" if form == "folder" else "pixels",
        pytest.approx(10, rel=0.1),
    ]


@pytest.mark.parametrize("form", FORMS)
def test_a_cue_in_few_images_fails(form):
    assert checked(wired(8, 10, -4), FORMS[form], sick=marked(SICK, TAG, count=2))[1]["finding"] == "relies"


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("tag", "finding"), [(4.5, "relies"), (0.3, "does not rely")])
def test_the_scale_of_the_logits_changes_no_finding(form, tag, finding):
    rows = [checked(wired(8, tag, -4, scale), FORMS[form], sick=marked(SICK, TAG))[1] for scale in (0.1, 10)]
    assert [row["finding"] for row in rows] == [finding] * 2
    assert rows[0]["share"] == pytest.approx(rows[1]["share"], rel=0.01)


def test_a_model_with_small_logits_that_uses_only_the_tag_fails():
    results, row = checked(wired(0, 4, -2, scale=0.1), sick=marked(plain(40, 0), TAG))
    assert (results.passed, row["finding"]) == (False, "relies")


def test_a_fair_model_passes_by_its_pixels_whatever_erasing_reads():
    model = wired(8, 0, -4, scale=3)
    # The tag now also lights the lesion's channel, and the last layer takes that back. Erasing upsets the balance.
    model.colours[0].weight.data[2] = model.colours[0].weight.data[1]
    model.colours[0].bias.data[2] = -3.5
    model.last[-1].weight.data[1, 1:] = model.last[-1].weight.new_tensor([20, -40])
    results, row = checked(model, sick=marked(SICK, TAG), head="softmax")
    assert (results.passed, row["reliance"]) == (True, pytest.approx(0, abs=0.01))


@pytest.mark.parametrize(("shown", "tests"), [(WELL, {"pair", "cover"}), (np.concatenate([WELL, SICK]), {"pair"})])
def test_pairs_on_both_sides_replace_the_covers(shown, tests):
    pairs = {"with": marked(shown[::2], TAG), "without": shown[::2]}
    effects = checked(wired(8, 1, -4), pairs, sick=marked(SICK, TAG))[0].tables["effects"]
    assert set(effects.query("`class` == 'sick'")["test"]) == {"erase", *tests}


@pytest.mark.parametrize(("tag", "finding"), [(6, "relies"), (0, "does not rely")])
def test_a_cue_that_moves_only_the_few_pairs_of_the_class_is_not_lost_among_the_others(tag, finding):
    import torch
    from torch import nn

    # The tag counts only beside a lesion.
    model = wired(8, 0, -4)
    marks, logits = nn.Linear(3, 3), nn.Linear(3, 2)
    marks.weight.data, marks.bias.data = torch.tensor([[1.0, 0, 0], [1, 1, 0], [0, 0, 1]]), torch.tensor([0.0, -1, 0])
    logits.weight.data, logits.bias.data = torch.tensor([[0.0, 0, 0], [8, tag, 1]]), torch.tensor([0.0, -4])
    model.last[-1] = nn.Sequential(marks, nn.ReLU(), logits)
    shown = np.concatenate([marked(plain(6, 4), LESION), plain(34, 5)])
    results, row = checked(model, {"with": marked(shown, TAG), "without": shown}, head="softmax")
    assert (results.passed, row["finding"], row["reliance"]) == (not tag, finding, pytest.approx(tag, abs=0.05))


def test_a_stamp_that_multiplies_the_odds_but_flips_no_answer_fails():
    results, row = checked(wired(10, 3.56, -5))
    assert (results.passed, row["right_before"] - row["right_after"]) == (False, 0)
    assert np.exp(row["reliance"]) == pytest.approx(36, abs=1)


@pytest.mark.parametrize("form", FORMS)
def test_a_model_that_cannot_see_the_cue_passes(form):
    assert checked(wired(8, 0, -4, sees_tag=False), FORMS[form])[0].passed


def test_a_folder_that_shows_nothing_clears_nothing():
    results, row = checked(wired(8, 10, -4), plain(30, 3))
    assert (results.passed, row["obstacle"]) == (False, "not detected")


def test_a_coin_flip_does_not_pass():
    sick, well = marked(plain(40, 0), LESION, count=22), marked(WELL, LESION, count=18)
    results, row = checked(wired(8, 0, -4), sick=sick, well=well)
    assert (results.passed, row["finding"]) == (False, "does not rely")
    assert results.tables["gaps"].loc[0, "chance"] == 0.45 and "luck" in words(results)


@pytest.mark.parametrize("framework", ["torch", "keras"])
def test_bare_logits_must_pass_as_a_softmax_and_as_sigmoids(framework):
    model = wired(8, 0, -4, both=10, framework=framework)
    results, row = checked(model)
    assert (results.passed, row["obstacle"]) == (False, "unknown head")
    assert checked(model, head="softmax")[0].passed
    assert checked(model, head="sigmoid")[1]["finding"] == "relies"


def test_a_stamp_that_the_crop_removes_clears_nothing():
    def widened(images):
        return np.pad(images, [(0, 0), (0, 0), (16, 16), (0, 0)], "edge")

    classes, stamp = {"sick": widened(SICK), "well": widened(WELL)}, STAMP | {"size": 0.1, "place": "top left"}
    keys = KEYS | {"rejects": {"sick": "tag"}, "resize": "crop"}
    results = robust_tcav.score(
        wired(8, 10, -4, framework="keras"), classes, {"tag": stamp}, widened(NEGATIVES), **keys
    )
    assert (results.passed, set(results.ranking["obstacle"])) == (False, {"cropped out"})


def test_a_folder_that_only_the_model_takes_for_the_class_fails_it():
    sick = marked(plain(40, 0) // np.uint8([1, 2, 1]), TAG)  # less green than the concept, which the model cannot see
    results, row = checked(wired(0, 8, -4), FORMS["folder"], sick=sick)
    assert (results.passed, row["finding"]) == (False, "relies")


def reading_colour(framework):
    first, last = np.float32([[1], [-1], [0]]), np.float32([[0, -40]])  # red less green; the fainter, the sicker
    if framework == "keras":
        import keras

        layers = [keras.layers.Conv2D(1, 1, name="colours"), keras.layers.ReLU(), keras.layers.GlobalAveragePooling2D()]
        model = keras.Sequential([keras.Input((16, 16, 3)), *layers, keras.layers.Dense(2)])
        model.set_weights([first[None, None], np.zeros(1), last, np.float32([0, 2])])
    else:
        import torch
        from torch import nn

        model = nn.Sequential()
        model.add_module("colours", nn.Conv2d(3, 1, 1))
        model.add_module("last", nn.Sequential(nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(1, 2)))
        for weight, values in zip(model.parameters(), (first.T[..., None, None], [0.0], last.T, [0.0, 2]), strict=True):
            weight.data = torch.tensor(values)
    return model


def faded(images):
    return (0.7 * images.mean(axis=3, keepdims=True) + 0.3 * images).round().astype(np.uint8)


EFFECT_OF_FADING = 40 * 0.7 * np.maximum(0, WELL[..., 0] / 255 - WELL[..., 1] / 255).mean()


@pytest.mark.parametrize("framework", ["torch", "keras"])
def test_a_cue_that_only_dulls_a_channel_is_read_as_in_the_pixels(framework):
    sick = faded(plain(40, 0)) - plain(40, 4)[..., :1] // 3  # darker and rougher, which the model cannot see
    results, row = checked(reading_colour(framework), faded(plain(30, 3)), sick=sick, head="softmax")
    assert (results.passed, row["finding"], row["test"]) == (False, "relies", "transfer")
    assert row["reliance"] == pytest.approx(EFFECT_OF_FADING, rel=0.15)


@pytest.mark.parametrize(
    ("test", "concept"),
    [("transfer", faded(plain(30, 3))), ("edit", {"edit": lambda image: Image.fromarray(faded(np.array([image]))[0])})],
)
def test_negatives_stand_in_for_a_class_that_is_faded_already(test, concept):
    results, _ = checked(reading_colour("torch"), concept, sick=faded(plain(40, 0)), head="softmax", layers="last.0")
    effects = results.tables["effects"].query("`class` == 'sick' and test == @test").set_index("images")
    assert effects.loc["like class", "reliance"] == pytest.approx(EFFECT_OF_FADING, rel=0.15)


def test_images_of_the_other_class_accuse_no_model():
    results = robust_tcav.score(
        wired(8, 0, -4),
        {"sick": SICK, "well": WELL},
        {"tag": FORMS["folder"]},
        marked(NEGATIVES, LESION, count=40),
        rejects={"sick": "tag"},
        **KEYS,
    )
    assert results.ranking.set_index("class").loc["sick", "finding"] == "inconclusive"


def test_a_concept_that_is_just_the_class_accuses_no_model():
    model, concept = wired(8, 0, -4), marked(marked(plain(30, 3), LESION), TAG)
    results, row = checked(model, concept, sick=marked(SICK, TAG))
    assert (results.passed, row["finding"], row["obstacle"]) == (False, "inconclusive", "just the class")
    only_ranked, _ = checked(model, concept, sick=marked(SICK, TAG), rejects=None)
    assert "look like one of the classes (“tag” for “sick”)" in words(only_ranked)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("on_well", "on_sick"), [(-8, 0), (0, 8)])
def test_among_many_classes_a_cue_that_only_weakens_a_rival_raises_no_other(form, on_well, on_sick):
    import torch

    model = wired(lesion=0, tag=0, bias=0)
    model.last[-1] = torch.nn.Linear(3, 6)
    model.last[-1].weight.data = torch.tensor([[-12.0, on_well, 0], [12, on_sick, 1], *[[0, 0, 0]] * 4])
    model.last[-1].bias.data = torch.tensor([12.0, 0, 0, 0, 0, 0])
    _, row = checked(model, FORMS[form], labels=["well", "sick", *"abcd"], head="softmax")
    unaffected = "inconclusive" if form == "folder" else "does not rely"  # adding the tag does bring sick nearer
    assert row["finding"] == ("relies" if on_sick else unaffected)


def test_a_mirrored_finding_is_said_once():
    results, _ = checked(wired(8, 10, -4), rejects="tag")
    assert list(results.ranking["finding"]) == ["relies", "counts against"]
    assert list(results.ranking["mirrored"]) == [False, True]
    assert words(results).count("FAIL") == 1


def test_near_duplicates_count_as_one_case():
    def width(sick):
        row = checked(wired(8, 10, -4), FORMS["folder"], sick=sick, rejects=None)[1]
        return row["reliance_high"] - row["reliance_low"]

    cases = marked(SICK[:10], TAG, count=5)
    shots = cases.repeat(4, axis=0)
    shots[:, 7, 0, 0] = np.tile(np.arange(100, 104), 10)
    assert width(shots) == pytest.approx(width(cases), rel=0.2)  # as 40 cases, it would be under half as wide


def with_ribbon(images):
    images = np.array(images)
    images[..., -2:, :, :] = TAG
    return images


def needing_both(weight):
    """The log-odds of sick are 8 with a lesion and -8 without. A ribbon adds `weight`, but only beside a lesion."""
    import torch
    from torch import nn

    model = wired(0, 0, 0)
    model.last = nn.Sequential(*model.last[:2], nn.Linear(3, 2), nn.ReLU(), nn.Linear(2, 2))
    weights = [[1.0, 0, 0], [1, 1, 0]], [0.0, -1], [[0.0, 0], [16, weight]], [0.0, -8]
    for parameter, values in zip(model.last.parameters(), weights, strict=True):
        parameter.data = torch.tensor(values)
    return model


RIBBON = {"edit": lambda image: Image.fromarray(with_ribbon(image))}
LIKE_THE_CLASSES = np.concatenate([marked(plain(40, 5), LESION), plain(40, 6)])


def with_negatives(model, negatives):
    classes = {"sick": with_ribbon(SICK), "well": WELL}
    results = robust_tcav.score(model, classes, {"tag": RIBBON}, negatives, rejects="tag", head="softmax", **KEYS)
    return results, results.tables["effects"].query("`class` == 'sick'").set_index(["test", "images"]).sort_index()


@pytest.mark.parametrize("weight", [0, 10])
def test_negatives_stand_in_for_a_class_whose_images_all_have_the_edit(weight):
    results, effects = with_negatives(needing_both(weight), LIKE_THE_CLASSES)
    assert effects.loc[("edit", "other"), "reliance"] == pytest.approx(0, abs=0.01)
    assert effects.loc[("edit", "like class"), "reliance"] == pytest.approx(weight, abs=0.01)
    assert results.passed == (weight == 0)


def test_negatives_that_have_the_edit_already_do_not_stand_in():
    negatives = np.concatenate([with_ribbon(LIKE_THE_CLASSES[:37]), LIKE_THE_CLASSES[37:]])
    _, effects = with_negatives(needing_both(0), negatives)
    assert set(effects.loc["edit"].index) == {"class", "other"}


def test_the_classes_own_images_do_not_stand_in():
    classes = {"sick": faded(plain(100, 0)), "well": plain(100, 1)}
    keys = KEYS | {"layers": "last.0", "head": "softmax", "rejects": "tag"}
    results = robust_tcav.score(reading_colour("torch"), classes, {"tag": faded(plain(30, 3))}, **keys)
    assert set(results.tables["effects"].query("test == 'transfer'")["images"]) == {"class", "other"}


def test_negatives_that_only_get_the_classs_answer_do_not_stand_in():
    unlike = LIKE_THE_CLASSES.copy()
    unlike[:, :12] = LESION
    _, effects = with_negatives(needing_both(10), unlike)
    assert set(effects.loc["edit"].index) == {"class", "other"}
