"""Boxes, masks and annotations, as users' tools save them."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from projects import write_photos
from robust_tcav.core.messages import StudyError
from robust_tcav.core.settings import checked
from robust_tcav.images.decoding import framed
from robust_tcav.images.folders import ImageSource
from robust_tcav.images.framing import Framing
from robust_tcav.images.image import ImageCollection, InputImage
from robust_tcav.images.masks import as_text, box_mask, coverage, from_text, mask_above
from robust_tcav.images.regions import Cover, Region
from robust_tcav.report.withholding import withhold_names
from robust_tcav.study.concepts import Concept
from robust_tcav.study.schema import Study
from robust_tcav.study.set_files import builder_for
from rows import some

MARKED = np.zeros((32, 32), bool)
MARKED[4:12, 20:24] = True
FORMS = {
    "001.png": lambda: Image.fromarray(MARKED),
    "001.PNG": lambda: Image.fromarray(MARKED.astype(np.uint8)),
    "001_mask.png": lambda: Image.fromarray(MARKED.astype(np.uint16)),
    "001_segmentation.tif": lambda: Image.fromarray(7 * MARKED.astype(np.int32)),
    "001.jpg": lambda: Image.fromarray(255 * MARKED.astype(np.uint8)),
    "001.gif": lambda: Image.fromarray(255 * MARKED.astype(np.uint8)),
    "001-mask.png": lambda: Image.fromarray((MARKED[..., None] * [128, 0, 0]).astype(np.uint8)),
    "001 mask.png": lambda: Image.fromarray((MARKED[..., None] * [0, 0, 0, 90]).astype(np.uint8)),
}


@pytest.fixture
def folder(tmp_path):
    for seed, name in enumerate(["sea", "sky"]):
        write_photos(tmp_path / name, 12, seed, size=32)
    for name in ("002", "003"):
        save_mask(tmp_path, f"sea/{name}.png")
    return tmp_path


def save_mask(folder, name, mask=MARKED):
    (file := folder / "masks" / name).parent.mkdir(parents=True, exist_ok=True)
    (mask if isinstance(mask, Image.Image) else Image.fromarray(mask)).save(file)


def selected(folder, concept, sea="sea"):
    keys = {"name": "a", "models": {"net": "hf://a/b"}, "classes": {"sea": sea, "sky": "sky"}}
    study = checked(Study, keys | {"concepts": {"mark": concept}}, folder=folder)
    return builder_for(study, "net", None).sources().select(folder / "cache")


def masks_by_name(folder, concept, **keys):
    selection = selected(folder, concept, **keys)
    names = {
        photo: f"{key}/{name}" for key, photos in selection.classes.items() for photo, name in photos.files.items()
    }
    return {
        names[photo]: from_text(region.mask)[::8, ::8] for photo, region in selection.regions["mark"].by_photo.items()
    }


@pytest.mark.parametrize("name", FORMS)
def test_a_mask_is_read_however_it_was_saved(folder, name):
    save_mask(folder, f"sky/{name}", FORMS[name]())
    masks = masks_by_name(folder, {"masks": "masks"})
    assert sorted(masks) == ["sea/002.png", "sea/003.png", "sky/001.png"]
    assert np.array_equal(masks["sky/001.png"], MARKED)


def test_outside_is_the_rest_and_a_box_is_in_every_image(folder):
    assert np.array_equal(masks_by_name(folder, {"masks": "masks", "outside": True})["sea/002.png"], ~MARKED)
    boxes = masks_by_name(folder, {"box": [20 / 32, 4 / 32, 24 / 32, 12 / 32]})
    assert len(boxes) == 24 and all(np.array_equal(mask, MARKED) for mask in boxes.values())


def test_the_mask_of_an_image_that_is_not_taken_is_passed_over(folder):
    save_mask(folder, "sea/011.png")
    assert len(masks_by_name(folder, {"masks": "masks"}, sea={"path": "sea", "count": 10})) == 2


def test_masks_may_lie_beside_a_table_and_its_images(folder):
    (folder / "t.csv").write_text("id\n" + "\n".join(f"{number:03}" for number in range(10)))
    save_mask(folder, "sea/004_mask.png")
    save_mask(folder, "sea/011.png")
    assert len(masks_by_name(folder, {"masks": "masks"}, sea={"table": "t.csv", "file": "sea/{id}.png"})) == 3


def test_a_mask_that_becomes_a_copy_of_another_changes_the_task(folder):
    def task():
        source = ImageSource(place="masks", folder=folder / "masks")
        source.read(folder / "cache")
        return source.model_dump_json()

    save_mask(folder, "sea/001.png", MARKED & False)
    before = task()
    save_mask(folder, "sea/003.png", MARKED & False)
    assert task() != before


def test_a_report_without_images_names_no_empty_mask(folder):
    save_mask(folder, "sea/smith.png", MARKED & False)
    (folder / "sea/005.png").rename(folder / "sea/smith.png")
    withhold_names(selection := selected(folder, {"masks": "masks"}))
    assert "smith" not in selection.model_dump_json()


def test_an_image_that_leaves_its_class_is_still_found_as_a_negative(folder):
    selection = selected(folder, {"edit": "blur"})
    selection.leave_out("sea", list(selection.classes["sea"].files)[:6])
    assert all(image.file.is_file() for image in some(selection.images().values()))


def test_a_concept_from_a_small_table_takes_its_other_rows_as_negatives(folder):
    (folder / "t.csv").write_text("id,mark\n" + "\n".join(f"{number:03},{number < 3}" for number in range(12)))
    selection = selected(folder, {"table": "t.csv", "file": "sky/{id}.png", "where": {"mark": True}})
    sets = selection.negative_sets("random")
    assert sorted(name for photos in sets for name in photos.files.values()) == [
        f"sky/{n:03}.png" for n in range(3, 12)
    ]


def test_an_empty_mask_marks_an_image_that_lacks_the_cue(folder):
    save_mask(folder, "sea/004.png", MARKED & False)
    regions = selected(folder, {"masks": "masks"}).regions["mark"]
    assert (len(regions.by_photo), regions.empty) == (2, ["sea/004.png"])


@pytest.mark.parametrize(
    ("masks", "message"),
    [
        ({"sea/gone.png": MARKED}, r"mark.masks: .* has no image for sea/gone.png"),
        ({"dog/004.png": MARKED}, "dog/004.png has the name of 004.png of classes.sea, but another folder"),
        ({"004.png": MARKED}, r"004.png could belong to 004.png of classes.sea or to 004.png of classes.sky"),
        ({"sea/004.png": MARKED[:16]}, "sea/004.png is 32 × 16 pixels, but its image is 32 × 32"),
        ({"sea/002.png": MARKED & False, "sea/003.png": MARKED & False}, "the region is empty in sea/002.png"),
    ],
)
def test_a_mask_that_cannot_work_is_named(folder, masks, message):
    for name, mask in masks.items():
        save_mask(folder, name, mask)
    with pytest.raises(StudyError, match=message):
        selected(folder, {"masks": "masks"})


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"box": [168, 0, 224, 40]}, "not in pixels"),
        ({"box": [0.75, 0, 0.25, 0.2]}, "the box is empty"),
        ({"box": [0, 0, 1]}, "give left, top, right and bottom"),
        ({"box": [0, 0, 1, 1], "outside": True}, "outside it is empty"),
        ({"box": [0, 0, 1, 1], "masks": "masks"}, "exactly one"),
        ({"path": "a", "outside": True}, "outside belongs to box, masks or annotations"),
        ({"edit": "blurr"}, "Did you mean 'blur'"),
    ],
)
def test_a_mistaken_key_is_named(keys, message):
    with pytest.raises(StudyError, match=message):
        checked(Concept, keys, "concepts.mark")


def coco(folder, shape, category="Mark", encoding="utf-8", **image):
    images = [
        {"id": number, "file_name": f"data\\sea\\00{number}.jpg", "width": 32, "height": 32} | image
        for number in (1, 2)
    ]
    images.append({"id": 3, "file_name": "elsewhere.jpg", "width": 9, "height": 9})
    annotations = [{"image_id": number, "category_id": 5} | shape for number in (1, 2, 3)]
    annotations.append({"image_id": 1, "category_id": 6, "bbox": [0, 0, 32, 32]})
    categories = [{"id": 5, "name": "mark"}, {"id": 6, "name": "boat"}]
    text = json.dumps({"images": images, "annotations": annotations, "categories": categories})
    (folder / "coco.json").write_text(text, encoding=encoding)
    return masks_by_name(folder, {"annotations": "coco.json", "category": category})


RUNS = [644, 8, 24, 8, 24, 8, 24, 8, 276]


@pytest.mark.parametrize(
    "shape",
    [
        {"segmentation": [[20, 4, 23, 4, 23, 11, 20, 11]], "bbox": [0, 0, 5, 5]},
        {"segmentation": [], "bbox": [20, 4, 4, 8]},
        {"segmentation": {"counts": RUNS, "size": [32, 32]}},
        {"segmentation": {"counts": "Td08h000000l7", "size": [32, 32]}},
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_kind_of_annotation_gives_its_region(folder, shape, encoding):
    masks = coco(folder, shape, encoding=encoding)
    assert sorted(masks) == ["sea/001.png", "sea/002.png"]
    assert np.array_equal(masks["sea/001.png"], MARKED)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"category": "marc"}, "no category 'marc'. Did you mean 'mark'"),
        ({"width": 64}, "is 64 × 32 pixels, but its image is 32 × 32"),
        ({"width": "wide"}, r"not in COCO's format \(images.0.width"),
        ({"file_name": "other.jpg"}, "none of the images with 'Mark'"),
        ({"shape": {"segmentation": {"counts": RUNS[1:]}}}, "runs do not add up"),
    ],
)
def test_annotations_that_cannot_work_are_named(folder, keys, message):
    with pytest.raises(StudyError, match=message):
        coco(folder, **{"shape": {"bbox": [20, 4, 4, 8]}} | keys)


FRAMINGS = [
    Framing(48, 48, 3, resize, crop_share=share) for resize, share in [("stretch", 1), ("crop", 0.8), ("pad", 1)]
]


@pytest.mark.parametrize("framing", FRAMINGS, ids=lambda framing: framing.resize)
def test_a_mask_follows_its_image_through_the_resizing_and_back(framing):
    marked = np.zeros((200, 300), bool)
    marked[50:110, 100:160] = True
    seen = framed(Image.fromarray(marked).convert("RGB"), framing)[..., 0] / 255
    mask = from_text(as_text(marked))
    assert np.abs(coverage(mask, framing, (300, 200), (48, 48)) - seen).sum() < 0.12 * seen.sum()
    assert (mask_above(seen, 0.5, framing, (300, 200)) ^ mask).sum() < 0.1 * mask.sum()


@given(st.integers(0, 80), st.integers(0, 40), st.integers(4, 40), st.integers(4, 40), st.sampled_from(FRAMINGS))
def test_a_cover_hides_all_of_a_cue_and_its_control_none(left, top, width, height, framing):
    marked = np.zeros((80, 120), bool)
    marked[top : top + height, left : left + width] = True
    pixels = np.where(marked[..., None], [255, 0, 0], [0, 100, 0]).astype(np.uint8)
    cover = Region(photo="a", mask=as_text(marked)).cover()
    edits = (None, cover, cover.again(), cover.elsewhere())
    plain, hidden, again, control = (InputImage(0, "a", pixels, edit=edit).decoded(framing)[..., 0] for edit in edits)
    assert max(hidden.max(), again.max()) < 40
    assert np.abs(control.astype(int) - plain).sum() <= 0.25 * plain.sum() + 255


def test_a_donor_gives_its_region_and_nothing_else():
    mask = as_text(box_mask([0, 0, 1, 0.5]))
    donor = np.where(box_mask([0, 0, 1, 0.25])[::8, ::8, None], 200, 0).repeat(3, 2).astype(np.uint8)
    images = ImageCollection(a=InputImage(0, "a", np.full((32, 32, 3), 50, np.uint8)), b=InputImage(1, "b", donor))
    digest = images.add_covered(Cover(photo="a", mask=mask, donor="b", source=as_text(box_mask([0, 0, 1, 0.25]))))
    pixels = images.pixels(digest, Framing(32, 32, 3, "stretch"))
    assert (set(pixels[:16].ravel()), set(pixels[20:].ravel())) == ({200}, {50})
