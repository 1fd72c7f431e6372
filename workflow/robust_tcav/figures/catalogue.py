"""Every figure, by the name of its file and module. A study gets those whose tables it has."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FigureEntry:
    title: str
    tables: tuple[str, ...]
    how_to_read: str
    experiment: str | None = None  # whose section of the report shows it
    module: str | None = None  # where it is drawn like another figure


def _view(experiment: str, title: str, change: str) -> FigureEntry:
    how_to_read = (
        f"{change} The photos are drawn in the plane of the two CAVs (arrows), where both boundaries (lines) are "
        "exact; a title gives the angle between them. This is the middle layer, and the table has the others."
    )
    return FigureEntry(title, (f"{experiment}_view",), how_to_read, experiment, "view")


FIGURES = {
    "caption_truth": FigureEntry(
        "Picture or caption?",
        ("caption_truth",),
        "The alignment of each class's own picture and caption, with its 95% interval. TCAV is right where the cue "
        "that the network is known to use lies further to the right.",
    ),
    "scores": FigureEntry(
        "TCAV scores against the controls",
        ("summary", "scores", "controls"),
        "The score is the share of the class's photos that the concept pushes towards the class. Each small dot is "
        "one CAV and the large mark is their mean, filled where the permutation test finds an effect. The controls "
        "pit one negative set against another: their spread is what chance alone can give.",
    ),
    "alignment": FigureEntry(
        "Alignment: how strong is the effect?",
        ("summary", "scores", "controls"),
        "Alignment is the mean cosine between the CAV and the class's gradients. It ranks concepts that the score "
        "ties at 1.00; compare within a layer, since wider layers give smaller cosines. Each small dot is one CAV, "
        "and the bar is the 95% bootstrap interval over photos.",
    ),
    "accuracy": FigureEntry(
        "CAV accuracy by layer",
        ("summary", "scores", "controls"),
        "How well each CAV tells held-out concept photos from held-out negatives. Near 0.5, where the controls are, "
        "the layer does not separate the concept and its CAV means little.",
    ),
    "sensitivities": FigureEntry(
        "Sensitivity of each class photo",
        ("sensitivities",),
        "Each dot is one class photo's slope along the CAV, averaged over the runs; the bar spans the middle half and "
        "the mark is the median. A bar that straddles 0 makes for a fragile score. Where a few unsure photos have far "
        "steeper slopes than the rest, the axis turns logarithmic away from 0.",
    ),
    "variance": FigureEntry(
        "How much the score varies",
        ("variance", "variance_controls"),
        "The standard deviation of the score over seeds and negative sets. Shorter is steadier, but a score stuck at "
        "0 or 1 is steady too.",
        "variance",
    ),
    "variance_interval": FigureEntry(
        "How far the mean score could be off",
        ("variance",),
        "The mean score with a 95% bootstrap interval that resamples the seeds, the negative sets, the concept's "
        "photos and the class's photos. It is often wider than the runs suggest, since they all share those photos.",
        "variance",
    ),
    "variance_sets": FigureEntry(
        "The score against each negative set",
        ("variance", "scores"),
        "Each dot is one seed against one negative set, and a line joins the sets' means. A jagged line means that "
        "the negative set matters; tall columns of dots mean that the seed does.",
        "variance",
    ),
    "variance_shares": FigureEntry(
        "What the variance is due to",
        ("variance",),
        "Larger negative sets cure the share of the negative set, and more concept photos that of the seed, which "
        "picks the training photos. The rest depends on both at once, or on the method's own randomness. From a few "
        "seeds and sets the shares are rough.",
        "variance",
    ),
    "variance_negatives": FigureEntry(
        "How the negative sets' means cluster",
        ("variance_negatives",),
        "Each mark is one set's mean activation, around the mean of all the negatives. The closer they lie, the less "
        "the choice of set matters. The distances are over the whole layer, smallest size first.",
        "variance",
    ),
    "classifiers": FigureEntry(
        "Each method without its most influential point",
        ("classifiers", "classifiers_points"),
        "Made-up points in two dimensions, the same in every panel. Each method loses the concept point that turns "
        "its CAV (the arrow) furthest. A method that rests on the few points near its boundary turns most.",
        "classifiers",
    ),
    "leave_one_out": FigureEntry(
        "Without each training photo in turn",
        ("leave_one_out",),
        "Each mark is the CAV refitted without one photo. Marks far to the left are photos that turn the CAV; marks "
        "far above or below the star are photos that move the score.",
        "leave_one_out",
    ),
    "leave_one_out_fit": FigureEntry(
        "How well each photo fits its concept",
        ("leave_one_out_fit",),
        "Each dot is a concept photo's distance from the boundary of a CAV that did not see it, where 1 is typical. "
        "A cross falls on the negatives' side.",
        "leave_one_out",
    ),
    "leave_one_out_view": _view(
        "leave_one_out", "Before and after losing the most influential photo", "The photo that turns the CAV furthest."
    ),
    "remove": FigureEntry(
        "With fewer concept photos",
        ("remove", "remove_summary"),
        "Each small mark is one trial without n of the concept's training photos, and a line joins the original to "
        "the trials' means. A cloud that stays level with the star is a score that does not need these very photos.",
        "remove",
    ),
    "remove_spread": FigureEntry(
        "How alike each concept's photos are",
        ("remove_spread",),
        "The photos' mean distance from their own mean. At 1 they are as varied as the negatives.",
        "remove",
    ),
    "remove_view": _view("remove", "Before and after removing photos", "The middle trial of the largest n."),
    "add_noise": FigureEntry(
        "With random photos added to the concept",
        ("add_noise", "add_noise_summary"),
        "Each small mark is one trial with n random photos added; β is n over the concept's training photos. A line "
        "joins the original to the trials' means. A concept that drowns ends at the controls' mean.",
        "add_noise",
    ),
    "add_noise_view": _view("add_noise", "Before and after adding random photos", "The middle trial of the largest n."),
    "threshold": FigureEntry(
        "Scores with a threshold",
        ("threshold",),
        "The plain score counts every photo whose sensitivity is above 0. The other two count only those above λ, "
        "which by default is two standard deviations above what random CAVs give. A hollow mark is the same score with "
        "noise images in place of the class's photos: where it matches the filled one, the score is a bias of the "
        "network and not about these photos.",
        "threshold",
    ),
    "threshold_distributions": FigureEntry(
        "Where the threshold lies",
        ("threshold_distributions",),
        "The thick bar spans the middle half of the photos and runs, and the thin one 95%. Where a few unsure photos "
        "push λ far beyond the typical sensitivity, go by the cosines.",
        "threshold",
    ),
    "retrain": FigureEntry(
        "Before and after adding photos to the concept",
        ("retrain",),
        "A classifier that takes few of the class's photos for the concept may have learnt a narrower concept than "
        "you meant. A long line is a method that a few photos can steer.",
        "retrain",
    ),
    "retrain_view": _view("retrain", "The class's photos and the retrained CAV", "The concept lies to the right."),
    "all_layers": FigureEntry(
        "One score over all the layers",
        ("all_layers", "all_layers_scores", "all_layers_controls"),
        "Each small dot is one CAV over the layers side by side, and the large mark is their mean, filled where the "
        "permutation test finds an effect. Layers that disagree can cancel out here.",
        "all_layers",
        "scores",
    ),
}
