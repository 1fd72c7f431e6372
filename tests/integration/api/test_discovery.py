"""discover and search from Python, on networks whose use of a mark is set by hand."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import robust_tcav
from frameworks import FRAMEWORKS
from marks import GREEN, SEA, SKY, colours, mark_module, mark_network, marked, noise, sea_log_odds
from robust_tcav import StudyError

PLAIN, SKIES, RANDOM = noise(60, 0, SEA), noise(30, 1, SKY), noise(60, 2)
HAS_MARK = np.arange(60) % 2 == 0
SEAS = np.where(HAS_MARK[:, None, None, None], marked(PLAIN), PLAIN)
LOGO = {"logo": {"stamp": Image.new("RGBA", (40, 40), "lime"), "size": 0.25}}


def model(on_mark=32, framework="torch"):
    network = {"keras": mark_network, "torch": mark_module}[framework](on_mark)
    return robust_tcav.Model(network, pixels=(0, 1), labels=["sky", "sea"], size=16)


def discovered(network, seas=SEAS, **keys):
    return robust_tcav.discover(network, {"sea": seas}, RANDOM, **{"layers": "colours", "components": 3} | keys)


def mark_in(found):
    """The component that is shown by exactly the marked photos."""
    shows = found.photos.assign(number=found.photos["file"].astype(int)).query("shows").groupby("component")["number"]
    [number] = [number for number, own in shows if sorted(own) == list(np.flatnonzero(HAS_MARK))]
    return found.components.set_index("component").loc[number]


@pytest.fixture(scope="module")
def found():
    return discovered(model())


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_the_mark_ranks_first_with_the_effect_that_it_has_in_the_pixels(framework):
    found = discovered(model(framework=framework), concepts=LOGO | {"skies": SKIES})
    truth = np.mean((sea_log_odds(colours(SEAS), 32) - sea_log_odds(colours(PLAIN), 32))[HAS_MARK])
    mark = mark_in(found)
    assert mark["reliance"] == pytest.approx(truth, rel=0.05)
    assert mark[["rank", "finding", "share", "negatives_share"]].tolist() == [1, "relies", 0.5, 0]
    assert mark["recurs"] and mark["nearest_concept"] == "logo" and pd.isna(mark["sign"])
    photos = found.photos.query("component == 1 and shows")
    assert len(photos) == 30 and mark["photos"] == photos["held_out"].sum() < 30
    assert all(tuple(SEAS[int(row.file), int(16 * row.y), int(16 * row.x)]) == GREEN for row in photos.itertuples())


def test_a_twin_that_ignores_the_mark_does_not_rely_on_it():
    assert mark_in(discovered(model(0)))["finding"] == "does not rely"


def test_a_mark_that_keeps_to_a_corner_is_pointed_out():
    seas = PLAIN.copy()
    seas[HAS_MARK, 13:, :3] = GREEN
    assert "It lies in the bottom left corner, as an artefact would." in " ".join(
        str(discovered(model(), seas)).split()
    )


def test_without_negatives_the_other_classes_serve():
    both = robust_tcav.discover(model(), {"sea": SEAS, "sky": SKIES}, layers="colours")
    alone = robust_tcav.discover(model(), {"sea": SEAS}, SKIES, layers="colours")
    pd.testing.assert_frame_equal(both.components.query("`class` == 'sea'"), alone.components, check_dtype=False)
    with pytest.raises(StudyError, match="Add a second class, or random images"):
        robust_tcav.discover(model(), {"sea": SEAS})


def test_what_cannot_be_factorised_is_skipped_with_a_reason():
    assert "pooled: it has no grid" in str(discovered(model(), layers="pooled"))
    few = discovered(model(), SEAS[:5])
    assert "at least 10 images" in str(few) and few.components.empty and "at least 10" in few._repr_html_()


def test_the_sheet_shows_the_mark_in_different_photos(found):
    crops = found.tables["discover_examples"].query("component == 1 and kind == 'crop'")
    assert crops["sha256"].nunique() == 6
    assert all((crop == GREEN).all(axis=2).any() for crop in crops["picture"])
    assert len(found.plot().axes[0].images) == 3 * 8


@pytest.mark.parametrize(("on_mark", "passes"), [(32, False), (0, True)])
def test_a_component_tests_another_model_on_other_photos_than_it_was_found_in(found, tmp_path, on_mark, passes):
    found.save("sea", 1, tmp_path / "mark.json")
    concepts = {"mark": found.concept("sea", 1), "saved": {"component": tmp_path / "mark.json"}}
    keys = {"layers": "colours", "rejects": {"sea": "mark"}, "seeds": 1}
    results = robust_tcav.score(model(on_mark, "keras"), {"sea": SEAS, "sky": SKIES}, concepts, [RANDOM], **keys)
    assert results.passed == passes
    assert list(results.ranking.query("`class` == 'sea'")["reliance"]) == pytest.approx([on_mark / 8] * 2, abs=0.35)
    scored = results.tables["sensitivities"].query("`class` == 'sea'")["sha256"]
    held_out = found.photos.query("component == 1 and held_out")
    assert set(scored) == set(held_out["sha256"])
    tested = results.tables["effects"].query("concept == 'mark' and `class` == 'sea'").groupby("test")["photos"].first()
    assert tested["erase"] == tested["cover"] == held_out["shows"].sum()


def test_a_rare_component_is_not_diluted_by_new_photos(found):
    seas = np.concatenate([marked(noise(12, 10, SEA)), noise(200, 11, SEA)])
    keys = {"layers": "colours", "rejects": "mark", "seeds": 1}
    results = robust_tcav.score(model(), {"sea": seas}, {"mark": found.concept("sea", 1)}, [RANDOM], **keys)
    assert results.ranking.loc[0, ["finding", "reliance"]].tolist() == ["relies", pytest.approx(4, abs=0.35)]
    assert results.tables["reliance"]["photos"].item() == 12


def test_photos_that_are_scaled_already_are_not_shown_black():
    keys = {"preprocess": lambda batch: batch, "layers": "colours", "components": 2}
    examples = robust_tcav.discover(mark_module(32), {1: SEAS / 255}, RANDOM / 255, **keys).tables["discover_examples"]
    assert examples["picture"][0].max() == examples["photo"].dropna().iloc[0].max() == 255


def test_an_unknown_component_is_refused(found):
    with pytest.raises(StudyError, match="no component '9'"):
        found.concept("sea", 9)


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_search_lists_the_marked_photos_and_where_the_mark_is(found, framework):
    concepts, photos = LOGO | {"mark": found.concept("sea", 1)}, {"sea": iter(SEAS), "sky": SKIES}
    results = robust_tcav.search(model(framework=framework), photos, concepts, RANDOM, layers="colours")
    assert results.shares.set_index(["concept", "subset"])["showing"].to_dict() == {
        (concept, subset): count for concept in concepts for subset, count in {"sea": 30, "sky": 0}.items()
    }
    rows = results.photos.query("shows")
    assert len(rows) == 60
    assert all(tuple(SEAS[int(row.file), int(16 * row.y), int(16 * row.x)]) == GREEN for row in rows.itertuples())
    assert str(results).startswith("logo is in 50% of sea, 0% of sky.") and results._repr_html_().count("<img") == 2


def test_a_concept_of_nothing_in_particular_is_not_reported_as_found():
    results = robust_tcav.search(model(), SEAS, {"nothing": noise(30, 5)}, RANDOM, layers=["colours", "pooled"])
    assert "inconclusive" in str(results)
    assert results.photos.query("layer == 'pooled'")["x"].isna().all()


def test_search_holds_the_rows_but_not_the_photos():
    def peak(count):
        photos = (np.full((128, 128, 3), number % 256, np.uint8) for number in range(count))
        tracemalloc.start()
        robust_tcav.search(network, photos, LOGO, RANDOM, layers="colours")
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    network = model()
    assert peak(1800) - peak(600) < 0.1 * 1200 * 128 * 128 * 3
