from robust_tcav.experiments.reporting import AVERAGED, FigureInfo, ReportSection

SECTION = ReportSection(
    "What does more of the concept do to the model?",
    f"Activations were pushed along the CAV and run through the rest of the network. {AVERAGED}",
    table="perturb_takeover",
    columns={
        "most photos end as": "{winner}",
        "its photos, at α = 0 and at the end": "{already} → {taken} of {photos}",
        "α from negatives to concept": "{concept_alpha:.2f}",
        "last α": "{alpha:g}",
        "mean α of takeover": "{mean_alpha:.2f}",
    },
    figures={
        "perturb": FigureInfo(
            "The class's probability along the CAV",
            ("perturb", "perturb_summary"),
            "Each thin line is a photo whose activations are pushed along the CAV. At α = 1 it has moved as far as a "
            "negative typically lies from their mean. The concept does something of its own where the mean parts from "
            "the dashed line of a random CAV.",
        ),
        "perturb_winner": FigureInfo(
            "The class that takes over",
            ("perturb_winner", "perturb_takeover"),
            "A title names the class that most photos end as. Far enough along any direction some class wins, as the "
            "random CAVs show, and it need have nothing to do with the concept.",
        ),
        "perturb_path": FigureInfo(
            "The path of the pushed photos",
            ("perturb_path",),
            "The paths in the PCA of the concept and its negatives. Beyond the concept's own photos, the network is "
            "given activations unlike any that it has seen.",
        ),
        "perturb_limit": FigureInfo(
            "The slope as α goes to 0",
            ("perturb_limit",),
            "Each mark is a photo. As α shrinks, the measured slope should meet the gradient's sensitivity on the "
            "dashed line. Marks of a larger α that lie far from it show how local a sensitivity is.",
        ),
    },
)
