from robust_tcav.experiments.reporting import FigureInfo, ReportSection

SECTION = ReportSection(
    "How do the images of a class or a concept differ?",
    "A small variational autoencoder (VAE) was fitted to each set's activations, averaged over the positions. "
    "Stability is how well an axis agrees between two halves of the images. Below about 0.7, it may be chance.",
    table="latent",
    columns={
        "axis": "{axis}",
        "its share of the variance": "{share:.0%}",
        "stability": "{stability:.2f}",
        "all axes, on held-out images": "{explained:.0%}",
        "the same, by PCA": "{explained_linearly:.0%}",
    },
    figures={
        "latent": FigureInfo(
            "Images along each latent axis",
            "Each row runs from one end of an axis to the other, at the middle layer. What changes along a row is "
            "something that the layer tells apart. If the two ends of a concept's first axis look like two different "
            "concepts, consider splitting it.",
            ("latent_photos", "latent"),
            has_photos=True,
        ),
    },
)
