"""Every figure, by the name of its module and file. A study gets those whose tables it has."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FigureEntry:
    title: str
    tables: tuple[str, ...]
    how_to_read: str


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
}
