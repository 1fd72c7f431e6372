"""What the reader should know before trusting the answers, from the study's own numbers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product

from robust_tcav.audit.judgements import confounded
from robust_tcav.backends.info import ModelInfo
from robust_tcav.core.messages import counted, listed
from robust_tcav.core.tables import QUESTION, Table, Tables
from robust_tcav.experiments.reporting import PLACE
from robust_tcav.images.design import FEWEST_SCORED
from robust_tcav.images.folders import UNREAD
from robust_tcav.images.overlaps import related
from robust_tcav.images.selection import Selection
from robust_tcav.images.stamps import Crops, Stamp
from robust_tcav.reliance.effect_sizes import RELIES
from robust_tcav.report.record import Record
from robust_tcav.steps.record import ModelRecord
from robust_tcav.steps.section import places
from robust_tcav.tcav.columns import SERIES

SAME_GRADIENT = 1 - 1e-6
WHERE = {
    "class": "the class “{}”",
    "concept": "the concept “{}”",
    "negative": "the negatives",
    "spare": "the negatives",
    "background": "the negatives",
    "scan": "the negatives",
    "discover": "the negatives",
    "region": "the images of “{}”",
    "without": "the images without “{}”",
    "added": "the images to add to “{}”",
}


@dataclass(frozen=True)
class Note:
    text: str
    serious: bool = False  # it can make an answer wrong


Caution = partial(Note, serious=True)


def find_notes(record: Record, tables: Tables) -> list[Note]:
    notes = warnings_of(record.models, tables)
    if len(tables["summary"]):
        notes += [*_empty_cells(record, tables["summary"], tables["scores"]), *_unmatched(tables["comparisons"])]
    return sorted(notes, key=lambda note: not note.serious)


def warnings_of(models: Mapping[str, ModelRecord], tables: Tables) -> list[Note]:
    """The notes that need no study file."""
    summary = tables["summary"]
    notes = [*_misclassified(tables["classes"])]
    notes += [*_degenerate_gradients(summary), *_disagreements(summary)] if len(summary) else []
    for record in () if "ranking" in tables else models.values():  # its findings say so themselves
        notes += words_not_shown(record.photos)
    notes += _without_pixels(tables["classes"])
    for name, record in models.items():
        notes += [
            *_set_up(name, record.model.info),
            *_photos_not_used(record.photos),
            *_class_photos_in_cavs(record.photos),
            *_as_understood(record.photos),
        ]
    return list(dict.fromkeys([*notes, *_like_the_class(tables)]))


def _misclassified(classes: Table) -> Iterator[Note]:
    wrong = classes[classes["correct"] < classes["photos"] / 2]
    check = "Check the labels, and the scaling of pixels."
    is_many = wrong.groupby("model")["class"].transform("size") > 2  # a warning each would bury the answers
    for model, rows in wrong[is_many].groupby("model", sort=False):
        yield Caution(f"{model} gets most images of {len(rows)} classes wrong: {places(rows, '“{class}”')}. {check}")
    for row in wrong[~is_many].to_dict("records"):
        yield Caution(
            f"{row['model']} gets only {row['correct']:.0f} of the {counted(row['photos'], 'image')} of "
            f"“{row['class']}” right (label {row['label']}), and most often answers “{row['mistaken_for']}”. {check}"
        )


def _without_pixels(classes: Table) -> Iterator[Note]:
    if where := places(classes[classes["without_pixels"] > 0], "{without_pixels} of “{class}” in {model}"):
        yield Caution(f"Images in which the model finds no pixel of their class are left out: {where}.")


def words_not_shown(selection: Selection) -> Iterator[Note]:
    for name, words in selection.words.items():
        if not words.regions.is_shown:
            yield Caution(f"The images do not show “{name}”, so its results are about other things. Try other words.")


def _unmatched(comparisons: Table) -> Iterator[Note]:
    layout = "{concept_predicted:.0%} against {negatives_predicted:.0%} for “{class}” in {model}"
    for concept, rows in comparisons[confounded(comparisons)].groupby("concept", sort=False):
        yield Caution(
            f"“{concept}” is not matched on the class, so it may look important even if the model ignores it. The "
            f"model predicts the class at different rates for its images and its negatives: {places(rows, layout)}. "
            "Take both from a table, and give the concept match: [COLUMN], with the column that holds the class."
        )


def _like_the_class(tables: Tables) -> Iterator[Note]:
    """A rejected concept like this is inconclusive. For any other, the finding is true but says little."""
    if "ranking" not in tables:
        return
    ranking = tables["ranking"]
    rows = ranking.loc[ranking["finding"] == RELIES, QUESTION].merge(tables["reliance"].query("is_the_class"))
    if where := places(rows.drop_duplicates(QUESTION), "“{concept}” for “{class}”"):
        yield Caution(
            f"A concept's images look like one of the classes ({where}), so any model that knows the classes responds "
            "to it. To test a cue alone, give it as a stamp or as pairs."
        )


def _set_up(name: str, info: ModelInfo) -> Iterator[Note]:
    yield from (Caution(f"{name} {doubt}") for doubt in info.doubts)
    if info.head == "regression":
        yield Caution(
            f"{name} is taken to predict a number, so “raises” means that a concept raises that number. If the number "
            "is the logit of a class, give the model head: sigmoid."
        )


def _degenerate_gradients(summary: Table) -> Iterator[Note]:
    if where := places(summary[summary["gradient_agreement"] > SAME_GRADIENT], "{layer} of {model}"):
        yield Caution(
            f"At {where} the gradient points the same way for every image of a class, so TCAV's score can only be 0 or "
            "1. This happens after the last nonlinearity. Go by reliance or alignment, or choose an earlier layer."
        )
    if where := places(summary[summary["gradient_agreement"] == 0], "{layer} of {model}"):
        fact = f"At {where} the gradient is zero for every image of a class, so the score means nothing."
        yield Caution(f"{fact} Choose another layer.")


def _disagreements(summary: Table) -> Iterator[Note]:
    for method, rows in summary[summary["method_disagrees"]].groupby("method", sort=False):
        yield Caution(
            f"The method {method} disagrees with the verdict on {places(rows, PLACE)}: its alignment has the "
            "opposite sign. The verdict always tests the difference of means, over all the images."
        )
    if where := places(summary[summary.groupby(SERIES[:4])["verdict"].transform("nunique") > 1], PLACE):
        yield Note(f"The verdict on {where} depends on the negative size. The answers use the largest.")


def _empty_cells(record: Record, summary: Table, scores: Table) -> Iterator[Note]:
    if record.settings.test_fraction == 0:
        yield Note("CAV accuracy is left empty: test_fraction is 0, so no images are held out.")
    fitted = summary["runs"] > 0
    has_controls = summary["control_score_mean"].notna()
    if where := places(summary[fitted & ~has_controls], "“{concept}”"):
        yield Note(f"The t-test is left empty for {where}: controls need at least two different negative sets.")
    if where := places(summary[fitted & has_controls & summary["p_ttest"].isna()], "“{concept}” at {layer}"):
        yield Note(f"The t-test is left empty for {where}: neither its scores nor the controls' vary.")
    if (summary["runs"] == 1).any():
        yield Note("The score's standard deviation is left empty where there is one run. Add seeds or negative sets.")
    if where := places(rows := scores[scores["score"].isna()], "{method} for “{concept}” at {layer} of {model}"):
        fact = f"{counted(len(rows), 'run')} found no direction between concept and negatives, and so no score"
        yield Caution(f"{fact}: {where}. The layer may be inactive on most of these images.")


def _photos_not_used(selection: Selection) -> Iterator[Note]:
    if count := selection.near_duplicates:
        yield Note(f"{count:,} images have a near-duplicate in their set. Each group of them counts as one case.")
    for role, name, _, _, photos in selection.photo_sets():
        where = WHERE.get(role, "the images “{}”").format(name)
        if photos.repeats:
            yield Note(f"Exact duplicates among {where} count once: {listed(photos.repeats)}.")
        if photos.missing:
            missing = f"{counted(len(photos.missing), 'image')} that its table lists and its folder lacks"
            yield Caution(f"Left out of {where}: {missing} ({listed(photos.missing)}).")
        if photos.groups and len(photos.groups) < len(photos.files):
            yield Note(f"Some images of {where} have an empty cell for their group. Each counts as a group of its own.")
        if unread := photos.unread:
            yield Caution(f"Left out of {where}: {listed(unread)}. {UNREAD}")
        if beside := [file for file in photos.passed_over if file not in unread]:
            yield Note(f"These files among {where} are not images, and were skipped: {listed(beside)}.")


def _class_photos_in_cavs(selection: Selection) -> Iterator[Note]:
    """Those that were not left out, and too few that remain once the others are."""
    for (name, photos), (concept, control) in product(selection.classes.items(), selection.control_of.items()):
        scored = photos.only(selection.scored(name, control))
        is_by_regions = concept in selection.regions and not selection.concepts[concept].is_component
        if not is_by_regions and len(scored.files) < min(FEWEST_SCORED, len(photos.files)):
            yield Caution(
                f"The class “{name}” is scored against “{concept}” on only {len(scored.files)} of its "
                f"{len(photos.files):,} images. The others belong to the concept or its groups. Add class images."
            )
        others = {"concept": [selection.concepts[concept]], "negative": selection.negative_sets(control)}
        if concept in selection.regions or any(image_set.class_of for image_set in others["negative"]):
            others = {} if selection.concepts[concept].has_twins else {"concept": others["concept"]}  # by design
        for role, sets in others.items():
            if shared := len(related(scored, sets)):
                yield Caution(
                    f"The class “{name}” shares {counted(shared, 'image')} with {WHERE[role].format(concept)}"
                    f"{', or their groups' if photos.groups else ''}. This biases the score. Keep the sets apart."
                )


def _as_understood(selection: Selection) -> Iterator[Note]:
    """What was made of a concept, where the study left that open."""
    for name, photos in selection.concepts.items():
        if isinstance(stamp := photos.addition, Stamp) and stamp.seen_in:
            place = f"[{stamp.place[0]:g}, {stamp.place[1]:g}]" if stamp.place else "random"
            yield Note(
                f"The stamp “{name}” is pasted as {stamp.seen_in} class images show it, with size: {stamp.size:g} and "
                f"place: {place}."
            )
        if isinstance(photos.addition, Crops):
            yield Note(
                f"The images of “{name}” are small crops, so they are pasted on the negatives at their own scale."
            )
    for name, regions in selection.regions.items():
        if regions.empty:
            yield Caution(f"The region of “{name}” is empty in {listed(regions.empty)}, so those images lack the cue.")
