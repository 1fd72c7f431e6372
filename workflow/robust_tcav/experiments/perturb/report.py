from robust_tcav.experiments.reporting import AVERAGED, FigureInfo, ReportSection

SECTION = ReportSection(
    "What does more of the concept do to the model?",
    f"Activations were pushed along the CAV and run through the rest of the network. {AVERAGED}",
    table="perturb_takeover",
    columns={
        "most images end as": "{winner}",
        "its images, at α = 0 and at the end": "{already} → {taken} of {photos}",
        "α from negatives to concept": "{concept_alpha:.2f}",
        "last α": "{alpha:g}",
        "mean α of takeover": "{mean_alpha:.2f}",
    },
    figures={
        "perturb": FigureInfo(
            "The class's probability along the CAV",
            "Each thin line is one image, with its activations pushed along the CAV. α = 1 is a negative's typical "
            "distance from the negatives' mean. The concept has an effect where the thick line leaves the dashed line "
            "of a random CAV.",
            ("perturb", "perturb_summary"),
        ),
        "perturb_winner": FigureInfo(
            "The class that takes over",
            "Each title names the class that most images end as. That class may be unrelated to the concept: a long "
            "enough push along a random CAV makes some class win too.",
            ("perturb_winner", "perturb_takeover"),
        ),
        "perturb_path": FigureInfo(
            "The path of the pushed images",
            "The paths in the PCA of the concept and its negatives. Beyond the concept's own images, the network is "
            "given activations unlike any that it has seen.",
        ),
        "perturb_limit": FigureInfo(
            "The slope as α goes to 0",
            "Each mark is an image. For a small α, the measured slope should equal the sensitivity, on the dashed "
            "line. Marks far from that line show that the gradient holds only for small steps.",
        ),
    },
)
