"""Which images train a repair, which choose when it stops, and which test it. No group is in two of those."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import chain

from pydantic import BaseModel

from robust_tcav.backends.outputs import NUMBERS
from robust_tcav.core.messages import StudyError, counted, listed
from robust_tcav.core.shuffling import shuffled
from robust_tcav.images.design import Design
from robust_tcav.images.folders import ImageSet
from robust_tcav.repairing.settings import TEST_SET
from robust_tcav.steps.analysis import Analysis

FEWEST_TRAINING, FEWEST_TESTING = 10, 20  # images of a label
MOST_TESTED = 300
TUNING, CHOOSING, TESTING = PARTS = "tuning", "choosing", "testing"
HELD_OUT = 0.2  # of a label's training images, to choose on; and again, if needed, to test on
MOST_HELD_OUT = {CHOOSING: 40, TESTING: 100}


class LabelledImages(BaseModel):
    labels: dict[str, int]  # by name
    photos: dict[str, list[str]]
    design: Design

    @property
    def labelled(self) -> list[str]:
        return list(dict.fromkeys(chain(*self.photos.values())))


@dataclass(frozen=True)
class Split:
    parts: dict[str, LabelledImages]
    test_set: LabelledImages  # the images under `test`
    notes: list[str]
    in_training: set[str]  # the concepts' images that are training images, or share a group with one


def split_photos(analysis: Analysis, concepts: list[str]) -> Split:
    """The study's class images test the repair. A label that has too few of those gives up training images."""
    selection = analysis.selection
    model = analysis.model
    seed = analysis.seed
    if model.info.head in NUMBERS:
        raise StudyError(
            "repair: the model predicts a number or segments, and a repair trains on labels. Give it a classifier."
        )
    labels = dict(model.labels)
    train = _by_name(analysis, "train", labels)
    test = _by_name(analysis, "test", labels)
    _require_enough(train, labels, analysis)
    concept_sets = [
        image_set
        for name in concepts
        for image_set in (selection.concepts[name], selection.twins.get(name))
        if image_set
    ]
    sets = [*selection.classes.values(), *train.values(), *test.values(), *concept_sets]
    design = Design(
        groups={photo: group for image_set in sets for photo, group in image_set.groups.items() if not image_set.twins}
    )

    def groups(photos: Iterable[str]) -> set[str]:
        return {design.groups.get(photo, photo) for photo in photos}

    seen = groups(
        photo for image_set in concept_sets if not image_set.addition for photo in image_set.files
    )  # they shape the projection
    trained = groups(photo for image_set in train.values() for photo in image_set.files)
    used = seen | trained
    in_training = {photo for image_set in concept_sets for photo in image_set.files if groups([photo]) & trained}
    photos: dict[str, dict[str, list[str]]] = {part: {} for part in PARTS}
    for name, image_set in selection.classes.items():
        scored = set(image_set.files).intersection(
            *(selection.scored(name, selection.control_of[key]) for key in concepts)
        )
        photos[TESTING][name] = shuffled((photo for photo in scored if not groups([photo]) & used), seed, "repair")
    part_of = dict.fromkeys(seen, TUNING)
    notes = []
    for name, training_set in train.items():
        lacks_test = (
            sum(len(images) for key, images in photos[TESTING].items() if labels[key] == labels[name]) < FEWEST_TESTING
        )
        shares = _shared_out(training_set.files, [CHOOSING, *([TESTING] if lacks_test else [])], design, part_of, seed)
        if not all(shares.values()):
            raise StudyError(
                f"repair.train.{name}: too few separate images or groups to train on some and hold out others. Add "
                "images that the concepts do not use."
            )
        for part, chosen in shares.items():
            photos[part][name] = [*photos[part].get(name, []), *chosen]
        if lacks_test:
            notes.append(
                f"The repair is tested on {counted(len(shares[TESTING]), 'training image')} of “{name}” that it held "
                "out. The original may have been trained on those. Give a class of that name with other images."
            )
    photos[TESTING] = {name: images[:MOST_TESTED] for name, images in photos[TESTING].items() if images}
    unseen = {name: [photo for photo in given.files if not groups([photo]) & used] for name, given in test.items()}
    for name, images in unseen.items():
        if not images:
            raise StudyError(f"repair.test.{name}: the repair trains on all of these images. Give others.")
        if repeated := len(test[name].files) - len(images):
            notes.append(f"The test set leaves out {counted(repeated, 'image')} of “{name}” that the repair also uses.")
    parts = {part: _labelled(photos[part], labels, design) for part in PARTS}
    test_set = _labelled(unseen, labels, design)
    test_set.labels = labels  # a shortcut may turn on the sigmoid of a label that has no test images
    return Split(parts, test_set, notes, in_training)


def _by_name(analysis: Analysis, key: str, labels: dict[str, int]) -> dict[str, ImageSet]:
    """The sets under `train` or `test`, each under the study's name for its label. `labels` gains the other names."""
    model = analysis.model
    sets: dict[str, ImageSet] = {}
    for given, photos in analysis.selection.shown["repair"].items():
        if given.startswith(TEST_SET) != (key == "test"):
            continue
        given = given.removeprefix(TEST_SET)
        place = f"repair.{key}.{given}"
        label = labels[given] if given in labels else model.info.find_label(given, model.class_names, place)
        if twice := [name for name in sets if labels[name] == label]:
            raise StudyError(f"{place}: it is the same label as “{twice[0]}”. Give each label once.")
        name = given if given in labels else next((name for name, index in labels.items() if index == label), given)
        sets[name] = photos
        labels[name] = label
    return sets


def _require_enough(train: dict[str, ImageSet], labels: dict[str, int], analysis: Analysis) -> None:
    for name, photos in train.items():
        if len(photos.files) < FEWEST_TRAINING:
            raise StudyError(
                f"repair.train.{name}: it has {counted(len(photos.files), 'image')}, and a repair needs at least "
                f"{FEWEST_TRAINING} of each label. A few hundred is usual."
            )
    model = analysis.model
    lacking = sorted(set(range(model.info.class_count)) - {labels[name] for name in train})
    if lacking and model.info.head != "sigmoids":
        names = [model.class_names[label] if model.class_names else str(label) for label in lacking]
        raise StudyError(
            f"repair.train: it lacks {counted(len(lacking), 'label')} of the model ({listed(names, 4)}), and tuning "
            "would teach the model never to give those answers. Give training images for every label."
        )


def _shared_out(
    photos: Collection[str], held_out: Iterable[str], design: Design, part_of: dict[str, str], seed: int
) -> dict[str, list[str]]:
    """`part_of` has the groups that were given out before, and gains the new ones."""
    members: dict[str, list[str]] = {}
    for photo in shuffled(photos, seed, "repair"):
        members.setdefault(design.groups.get(photo, photo), []).append(photo)
    shares = {part: list[str]() for part in (*held_out, TUNING)}
    quotas = {part: min(MOST_HELD_OUT[part], HELD_OUT * len(photos)) for part in shares if part != TUNING}
    for group in sorted(shuffled(members, seed, "repair"), key=lambda group: group not in part_of):
        wanting = next((part for part, quota in quotas.items() if len(shares[part]) < quota), TUNING)
        shares.setdefault(part_of.setdefault(group, wanting), []).extend(members[group])
    return shares


def _labelled(photos: Mapping[str, list[str]], labels: Mapping[str, int], design: Design) -> LabelledImages:
    groups = {photo: design.groups[photo] for photo in chain(*photos.values()) if photo in design.groups}
    own_labels = {name: labels[name] for name in photos}
    return LabelledImages(labels=own_labels, photos=dict(photos), design=Design(groups=groups))
