"""Regions, edits, crops and the classes' own negatives, on networks whose use of a mark is set by hand."""

import numpy as np
import pytest
from PIL import Image

import robust_tcav
from frameworks import FRAMEWORKS
from marks import GREEN, SEA, SKY, colours, mark_module, mark_network, marked, noise, plain_log_odds, sea_log_odds

PLAIN, SKIES = noise(40, 0, SEA), noise(40, 1, SKY)
CORNER, ELSEWHERE = [0.75, 0, 1, 0.25], [0, 0.75, 0.25, 1]
KEYS = {"pixels": (0, 1), "labels": ["sky", "sea"], "size": 16, "head": "softmax", "layers": "colours"}


READ = np.ones((4, 16, 16))  # the places at which each channel counts: the colour only in the middle
READ[1, :, :4] = READ[1, :, 12:] = 0


def in_corner(photos, count=None):
    photos = photos.copy()
    photos[:count, :4, 12:] = GREEN
    return photos


def masks_of(photos):
    return (photos == GREEN).all(axis=3)


def effect_of(seas, on_mark=32):
    has_mark = masks_of(seas).any(axis=(1, 2))
    return np.mean((sea_log_odds(colours(seas), on_mark) - sea_log_odds(colours(PLAIN), on_mark))[has_mark])


def scored(network, seas, concepts, skies=SKIES, **keys):
    keys = {"rejects": {"sea": list(concepts)}, "seeds": 1} | KEYS | keys
    return robust_tcav.score(network, {"sea": seas, "sky": skies}, concepts, **keys)


def of_sea(results):
    return results.ranking.query("`class` == 'sea'").set_index("concept")


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_box_and_masks_give_the_true_effect_and_the_same_box_elsewhere_is_cleared(framework):
    seas = in_corner(PLAIN)
    concepts = {"box": {"box": CORNER}, "masks": {"masks": masks_of(seas), "found_in": seas}}
    network = {"keras": mark_network, "torch": mark_module}[framework](32)
    rows = of_sea(scored(network, seas, concepts | {"elsewhere": {"box": ELSEWHERE}}))
    assert rows["finding"].to_dict() == {"box": "relies", "masks": "relies", "elsewhere": "does not rely"}
    assert list(rows.loc[list(concepts), "reliance"]) == pytest.approx([effect_of(seas)] * 2, rel=0.1)
    assert set(rows["evidence"]) == {"pixels"}


def test_a_model_that_ignores_what_the_region_holds_passes():
    seas = marked(PLAIN)
    assert scored(mark_module(0), seas, {"masks": {"masks": masks_of(seas), "found_in": seas}}).passed


@pytest.mark.parametrize("count", [4, 20])
def test_a_cue_in_few_images_of_a_box_is_measured_on_those(count):
    seas = in_corner(PLAIN, count)
    row = of_sea(scored(mark_module(32), seas, {"box": {"box": CORNER}})).loc["box"]
    assert row[["finding", "photos", "reliance"]].tolist() == ["relies", count, pytest.approx(effect_of(seas), rel=0.1)]


def test_masks_of_other_images_find_a_cue_that_the_classes_lack():
    shown = marked(noise(20, 5))
    results = scored(mark_module(32), PLAIN, {"masks": {"masks": masks_of(shown), "found_in": shown}})
    assert of_sea(results).loc["masks", "finding"] == "relies"
    assert set(results.tables["effects"].query("`class` == 'sea' and share > 0.5")["test"]) == {"pair", "transplant"}


@pytest.mark.parametrize(("tinted", "finding"), [(slice(None), "relies"), (slice(6, 10), "does not rely")])
def test_a_large_place_is_relied_on_where_it_tells_the_classes_apart(tinted, finding):
    seas, skies = noise(40, 0), noise(40, 1)
    seas[:, tinted, :, 2] = skies[:, tinted, :, 0] = 255
    surroundings = {"box": [0, 6 / 16, 1, 10 / 16], "outside": True}
    row = of_sea(scored(mark_module(0), seas, {"surroundings": surroundings}, skies)).loc["surroundings"]
    assert row[["finding", "test"]].tolist() == [finding, "swap"]


@pytest.mark.parametrize(("on_mark", "finding"), [(4, "relies"), (0, "inconclusive")])
def test_a_large_thing_is_left_to_the_layers_which_blanking_it_must_bear_out(on_mark, finding):
    seas = noise(40, 0, (-20, 0, 40))
    seas[:, :7] = (0, 255, 60)  # as blue as the rest
    masks = np.zeros((40, 16, 16), bool)
    masks[:, :7] = True
    results = scored(mark_module(on_mark), seas, {"lawn": {"masks": masks, "found_in": seas}})
    assert of_sea(results).loc["lawn", ["finding", "evidence"]].tolist() == [finding, "layer"]


def test_an_edit_gives_its_effect_in_the_pixels():
    def bluer(image):
        return (np.asarray(image) + np.array([0, 0, 40])).clip(0, 255).astype(np.uint8)

    network = mark_module(0)
    results = scored(network, PLAIN, {"blue": {"edit": bluer}, "blur": {"edit": "blur"}})
    truth = np.mean(plain_log_odds(network, bluer(SKIES)) - plain_log_odds(network, SKIES))
    assert of_sea(results)["finding"].to_dict() == {"blue": "relies", "blur": "does not rely"}
    assert of_sea(results).loc["blue", ["test", "reliance"]].tolist() == ["edit", pytest.approx(truth, rel=0.02)]


def test_the_most_raised_class_need_not_be_in_the_study():
    import torch

    network = mark_module(0)
    network.last = torch.nn.Linear(4, 4)
    network.last.weight.data = torch.tensor([[0.0, 0, 0, 0], [0, 20, 0, 0], [8, 0, 0, 0], [64, 0, 0, 0]])
    network.last.bias.data = torch.tensor([0.0, -10, -9, -3])
    stamp = {"stamp": Image.new("RGBA", (4, 4), GREEN), "size": 0.25}
    results = scored(network, PLAIN, {"logo": stamp}, labels=["sky", "sea", "boat", "frog"])
    first = results.tables["raised"].iloc[0]
    assert first[["label_name", "photos", "taken_before", "changed_answers"]].tolist() == ["frog", 80, 0, 80]
    assert "“frog”" in repr(results)


@pytest.mark.parametrize(("on_mark", "finding"), [(32, ["relies", "relies"]), (0, ["inconclusive", "does not rely"])])
def test_the_classes_serve_as_negatives_but_clear_no_rejected_folder(on_mark, finding):
    seas = marked(PLAIN)
    concepts = {"folder": marked(noise(30, 3), seed=1), "stamp": {"stamp": Image.new("RGBA", (4, 4), GREEN)}}
    results = scored(mark_module(on_mark), seas, concepts)
    assert list(of_sea(results).loc[list(concepts), "finding"]) == finding
    assert list(of_sea(results)["reliance"]) == pytest.approx([on_mark / 8] * 2, abs=0.8)
    assert "shares" not in repr(results)


@pytest.mark.parametrize("classes", [{"sea": PLAIN}, {"sea": PLAIN[:20], 1: PLAIN[20:]}])
@pytest.mark.parametrize("concept", [SKIES, {"box": CORNER}], ids=["folder", "box"])
def test_one_label_needs_negatives(classes, concept):
    with pytest.raises(robust_tcav.StudyError, match="Add a second class"):
        robust_tcav.score(mark_module(0), classes, {"concept": concept}, **KEYS)


@pytest.mark.parametrize(("on_mark", "finding"), [(0, "does not rely"), (32, "relies")])
def test_a_control_that_hits_the_subject_neither_makes_an_effect_nor_hides_one(on_mark, finding):
    seas, skies = noise(40, 0), noise(40, 1)
    seas[:, :, 5:9, 2] = skies[:, :, 5:9, 0] = 255
    seas[:, 6:10, :4] = GREEN
    network = mark_module(on_mark, on_colour=30)
    network.colours.register_forward_hook(lambda _, __, values: values * values.new_tensor(READ))
    row = of_sea(scored(network, seas, {"strip": {"box": [0, 0, 0.25, 1]}}, skies)).loc["strip"]
    assert row[["finding", "reliance"]].tolist() == [finding, pytest.approx(on_mark / 8, abs=0.5)]


def test_a_box_that_the_crop_removes_clears_nothing_and_accuses_nothing():
    seas, skies = (np.concatenate([noise(40, 9)[:, :, :8], photos, photos[:, :, :8]], 2) for photos in (PLAIN, SKIES))
    results = scored(mark_module(0), seas, {"edge": {"box": [0, 0, 0.2, 1]}}, skies, resize="crop")
    assert of_sea(results).loc["edge", "obstacle"] == "cropped out"


def test_a_large_place_is_not_cleared_because_both_classes_have_the_same_mix_there():
    seas, skies = PLAIN.copy(), SKIES.copy()
    seas[::2, :6] = skies[::2, :6] = GREEN
    assert not scored(mark_module(8), seas, {"top": {"box": [0, 0, 1, 6 / 16]}}, skies).passed


def test_small_crops_are_pasted_at_their_own_scale():
    crops = noise(10, 7)[:, :6, :6]
    crops[:, 1:5, 1:5] = GREEN
    row = of_sea(scored(mark_module(32), marked(PLAIN), {"crops": crops})).loc["crops"]
    assert row[["finding", "evidence"]].tolist() == ["relies", "pixels"]
    assert row["reliance"] == pytest.approx(effect_of(marked(PLAIN)), rel=0.15)


def test_small_images_that_may_be_whole_ones_clear_nothing():
    seas, skies = (photos.repeat(10, axis=1).repeat(10, axis=2) for photos in (PLAIN, SKIES))
    assert of_sea(scored(mark_module(0), seas, {"lawn": noise(10, 7)}, skies)).loc["lawn", "obstacle"] == "small images"


def test_search_finds_what_a_box_holds_without_negatives():
    photos = {"sea": in_corner(PLAIN, 30), "sky": SKIES}
    shares = robust_tcav.search(mark_module(32), photos, {"mark": {"box": CORNER}}, **KEYS).shares
    assert shares.set_index("subset")["showing"].to_dict() == {"sea": 30, "sky": 0}


@pytest.mark.parametrize("form", ["box", "edit"])
def test_a_repair_takes_out_a_region_or_an_edit(form):
    concept = {"box": {"box": CORNER}, "edit": {"edit": lambda image: in_corner(np.asarray(image)[None])[0]}}[form]
    train = {"sea": in_corner(noise(60, 10, SEA), 57), "sky": in_corner(noise(60, 11, SKY), 3)}
    network = mark_module(32)
    repaired = robust_tcav.repair(network, train, {"mark": concept}, **KEYS).model
    assert (plain_log_odds(network, in_corner(SKIES)) > 0).all()
    assert (plain_log_odds(repaired, in_corner(SKIES)) < 0).all() and (plain_log_odds(repaired, PLAIN) > 0).all()


def test_a_repair_of_some_labels_is_refused():
    import torch

    network = mark_module(32)
    network.last = torch.nn.Linear(4, 3)
    keys = KEYS | {"labels": ["sky", "sea", "boat"]}
    with pytest.raises(robust_tcav.StudyError, match="lacks 1 label of the model"):
        robust_tcav.repair(network, {"sea": in_corner(PLAIN), "sky": SKIES}, {"mark": {"box": CORNER}}, **keys)
