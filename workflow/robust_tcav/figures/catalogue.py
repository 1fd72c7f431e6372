"""Every figure, by the name of its file and module. A study gets those whose tables it has."""

from collections.abc import Collection
from dataclasses import dataclass


@dataclass(frozen=True)
class FigureEntry:
    title: str
    tables: tuple[str, ...]
    how_to_read: str
    experiment: str | None = None  # whose section of the report shows it
    module: str | None = None  # where it is drawn like another figure
    has_photos: bool = False


def _view(experiment: str, title: str, change: str) -> FigureEntry:
    how_to_read = (
        f"{change} The photos are drawn in the plane of the two CAVs (arrows), where both boundaries (lines) are "
        "exact; a title gives the angle between them. This is the middle layer, and the table has the others."
    )
    return FigureEntry(title, (f"{experiment}_view",), how_to_read, experiment, "view")


def figures_for(tables: Collection[str], photos: bool) -> list[str]:
    return [
        name for name, each in FIGURES.items() if set(each.tables) <= set(tables) and (photos or not each.has_photos)
    ]


FIGURES = {
    "expectations": FigureEntry(
        "Expected and rejected concepts against the minimum",
        ("expectations",),
        "Each mark is an alignment with its 95% interval, and the shaded band is too small to matter. An expected "
        "concept should lie wholly to the right of the band at some layer, and a rejected one wholly inside it at "
        "every layer. An interval across the band's edge is inconclusive.",
    ),
    "caption_truth": FigureEntry(
        "Picture or caption?",
        ("caption_truth",),
        "The alignment of each class's own picture and caption, with its 95% interval. TCAV is right where the cue "
        "that the network is known to use lies further to the right.",
    ),
    "caption_saliency": FigureEntry(
        "Saliency maps beside the truth and TCAV's answer",
        ("caption_saliency",),
        "Could you tell from the maps alone which cue a network uses? The caption takes a quarter of each picture, so "
        "a map that lies evenly has 25% on it. Under each picture is the cue that TCAV ranks first for its class.",
        "saliency",
        has_photos=True,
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
    "accuracy_by_category": FigureEntry(
        "CAV accuracy by layer and category",
        ("accuracy_by_category",),
        "A line follows one concept from the early layers at the top to the late ones, with a bar of one standard "
        "deviation over the runs. The grey controls should stay at 0.5.",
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
    "embedding": FigureEntry(
        "The activations, by concept",
        ("embedding",),
        "Each mark is a photo. A concept that forms its own cluster is one that the layer tells apart. In t-SNE and "
        "UMAP only neighbourhoods mean something, not the distances between clusters.",
        "embedding",
    ),
    "embedding_categories": FigureEntry(
        "The activations, by category",
        ("embedding", "accuracy_by_category"),
        "The same marks, coloured by each concept's category.",
        "embedding",
    ),
    "embedding_photos": FigureEntry(
        "What lies where",
        ("embedding",),
        "The middle layer, with a thumbnail wherever there is room for one, and a dot for each other photo.",
        "embedding",
        has_photos=True,
    ),
    "embedding_cavs": FigureEntry(
        "Each concept's CAV and boundary",
        ("embedding_cavs",),
        "One concept and its negatives. The line is where the CAV's boundary cuts the plane, and the arrow points to "
        "the concept. The less of the CAV a plane holds, the less that line says about the photos around it.",
        "embedding",
    ),
    "sort": FigureEntry(
        "The photos most and least like each concept",
        ("sort",),
        "Each row shows the top of a ranking and its bottom, at the middle layer. By cosine and by distance, the left "
        "should show more of the concept; if not, the CAV may not mean what you meant. By sensitivity, the left has "
        "the photos that more of the concept would help most, which are often those that the model is unsure of.",
        "sort",
        has_photos=True,
    ),
    "sort_prototypes": FigureEntry(
        "Each concept's prototypes",
        ("sort_prototypes",),
        "The concept's own photos: on the left what the CAV has learnt, and on the right what it fits least.",
        "sort",
        "sort",
        has_photos=True,
    ),
    "maps": FigureEntry(
        "Where the concept is",
        ("maps",),
        "Dark is the negatives' level, 0, and the concept's own photos average 1. A row shares one scale: it is "
        "brightest from its photos' median peak, or from 1 if that is lower. A map shows where the layer sees the "
        "concept, not that the class relies on it.",
        "maps",
        has_photos=True,
    ),
    "dream": FigureEntry(
        "Dreams along each CAV",
        ("dream",),
        "Each picture was changed to move its activations along the CAV. Under it is the objective before and after, "
        "where the negatives average 0 and the concept's photos 1. It is easy to see in a dream what one hopes to "
        "see, so compare it with the other concepts' and with the plain layer's.",
        "dream",
        has_photos=True,
    ),
    "perturb": FigureEntry(
        "The class's probability along the CAV",
        ("perturb", "perturb_summary"),
        "Each thin line is a photo whose activations are pushed along the CAV. At α = 1 it has moved as far as a "
        "negative typically lies from their mean. The concept does something of its own where the mean parts from "
        "the dashed line of a random CAV.",
        "perturb",
    ),
    "perturb_winner": FigureEntry(
        "The class that takes over",
        ("perturb_winner", "perturb_takeover"),
        "A title names the class that most photos end as. Far enough along any direction some class wins, as the "
        "random CAVs show, and it need have nothing to do with the concept.",
        "perturb",
    ),
    "perturb_path": FigureEntry(
        "The path of the pushed photos",
        ("perturb_path",),
        "The paths in the PCA of the concept and its negatives. Beyond the concept's own photos, the network is given "
        "activations unlike any that it has seen.",
        "perturb",
    ),
    "perturb_limit": FigureEntry(
        "The slope as α goes to 0",
        ("perturb_limit",),
        "Each mark is a photo. As α shrinks, the measured slope should meet the gradient's sensitivity on the dashed "
        "line. Marks of a larger α that lie far from it show how local a sensitivity is.",
        "perturb",
    ),
    "relative": FigureEntry(
        "Each concept against its rivals",
        ("relative", "relative_scores"),
        "The alignment of a CAV that separates a concept from the others of its category. To the right of 0, the "
        "concept raises the class more than they do. Each small dot is a seed, and the bar is the 95% interval.",
        "relative",
    ),
    "relative_cosines": FigureEntry(
        "The cosines between the concepts' CAVs",
        ("relative_cosines",),
        "These are the ordinary CAVs, against the negatives; the columns are numbered like the rows. Near 1, two "
        "concepts are one direction. CAVs that share their negatives lean a little the same way for that reason alone.",
        "relative",
    ),
    "saliency": FigureEntry(
        "Saliency maps",
        ("saliency",),
        "Bright pixels are those that the class's output is most sensitive to. Each map has its own scale. A map "
        "shows where, in one photo, and leaves it to you to say what is there.",
        "saliency",
        has_photos=True,
    ),
}
