import os
import shutil

import pytest
from PIL import Image

from photo_sets import decode
from projects import write_photos
from robust_tcav.core.files import digest_of_file
from robust_tcav.core.messages import StudyError
from robust_tcav.images.folders import ImageSource
from robust_tcav.images.framing import Framing
from robust_tcav.images.negatives import NegativeSource
from robust_tcav.images.sources import Sources
from rows import some


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def folder(tmp_path):
    return write_photos(tmp_path / "photos", 40, seed=0)


def source(folder, **keys):
    return ImageSource(place="place", folder=folder, **keys)


def pool(folder, **keys):
    return NegativeSource(place="negatives", folders=[source(folder)], **{"sets": 3, "sizes": [4, 10]} | keys)


def members(sets):
    return {size: [set(each.files) for each in group] for size, group in sets.items()}


def test_count_takes_the_first_by_name(folder, cache):
    assert sorted(source(folder, count=3).read(cache).files.values()) == ["000.png", "001.png", "002.png"]


def test_samples_and_draws_follow_seed_and_content_but_not_names(folder, cache):
    def chosen(seed):
        return set(source(folder, sample=5, seed=seed).read(cache).files), members(
            pool(folder, seed=seed).choose((), cache)
        )

    before = chosen(0)
    for number, file in enumerate(sorted(folder.iterdir())):
        file.rename(folder / f"renamed {99 - number}.PNG")
    assert chosen(0) == before
    assert all(first != second for first, second in zip(chosen(1), before, strict=True))


def test_sets_of_one_size_are_disjoint_even_with_copies_in_the_pool(folder, cache):
    shutil.copytree(folder, folder / "copies")
    for size, group in some(members(pool(folder).choose((), cache)).items()):
        assert [len(each) for each in group] == [size] * 3
        assert len(set.union(*group)) == 3 * size


def test_adding_a_set_keeps_the_others(folder, cache):
    assert members(pool(folder, sets=4).choose((), cache))[10][:3] == members(pool(folder).choose((), cache))[10]


def test_ready_made_folders_are_one_group_of_their_median_size(tmp_path, cache):
    folders = [source(write_photos(tmp_path / str(size), size, seed=size)) for size in (9, 3, 4)]
    sets = members(NegativeSource(place="negatives", folders=folders).choose((), cache))
    assert {size: [len(each) for each in group] for size, group in sets.items()} == {4: [9, 3, 4]}


def test_a_concept_is_never_its_own_negative(folder, tmp_path, cache):
    others = {name: source(write_photos(tmp_path / name, 5, seed)) for seed, name in enumerate("ab", 1)}
    concepts = {"from pool": source(folder, sample=10), **others}
    sources = Sources(classes={}, concepts=concepts, negatives=[pool(folder)], negatives_of=dict.fromkeys(concepts, 0))
    selection = sources.select(cache)
    assert selection.control_of == {"a": "random", "b": "random", "from pool": "random for from pool"}
    assert selection.left_out == {"from pool": sorted(selection.concepts["from pool"].files.values()), "a": [], "b": []}
    negatives = set.union(*members(selection.negatives["random for from pool"])[10])
    assert negatives.isdisjoint(selection.concepts["from pool"].files)


def test_other_files_are_passed_over_and_named_unless_the_system_left_them(folder, cache):
    for name in (".DS_Store", "._000.png", "Thumbs.db", "notes.txt", "phone.heic"):
        (folder / name).write_text("not an image")
    shutil.copy(folder / "000.png", folder / "copy.png")
    photos = source(folder).read(cache)
    assert (len(photos.files), photos.passed_over, photos.repeats) == (40, ["notes.txt", "phone.heic"], ["copy.png"])
    assert photos.unread == ["phone.heic"]


def test_too_few_photos_gives_the_numbers_found_and_needed(folder, cache):
    with pytest.raises(StudyError, match="5 disjoint sets of 10 need 50 images, but the pool has 40"):
        pool(folder, sets=5).choose((), cache)
    for key in ("count", "sample"):
        with pytest.raises(StudyError, match=f"{key} needs 41 images, but .* has 40 images"):
            source(folder, **{key: 41}).read(cache)


def test_a_missing_folder_offers_the_nearest(folder, cache):
    with pytest.raises(StudyError, match=r"'fotos' is not in .* Did you mean 'photos'"):
        source(folder.with_name("fotos") / "deeper").read(cache)


def test_an_oversized_photo_is_refused_before_it_is_decoded(folder, cache):
    Image.new("1", (14_000, 14_000)).save(file := folder / "huge.png")
    with pytest.raises(StudyError, match=r"huge\.png has more than 178 million pixels"):
        decode(file, digest_of_file(file), Framing(8, 8, 3, "crop"))
    os.truncate(file, 10**9 + 1)
    with pytest.raises(StudyError, match=r"at most 1 GB.*huge\.png"):
        source(folder).read(cache)
