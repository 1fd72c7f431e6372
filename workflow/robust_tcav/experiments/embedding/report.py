from robust_tcav.experiments.reporting import FigureInfo, ReportSection

SECTION = ReportSection(
    "Do the layers tell the concepts apart?",
    "The concepts' and the negatives' images, in two dimensions.",
    figures={
        "embedding": FigureInfo(
            "The activations, by concept",
            "Each mark is an image. A concept that forms its own cluster is one that the layer tells apart. In t-SNE "
            "and UMAP only neighbourhoods mean something, not the distances between clusters.",
        ),
        "embedding_categories": FigureInfo(
            "The activations, by category",
            "The same marks, coloured by each concept's category.",
            ("embedding", "accuracy_by_category"),
        ),
        "embedding_photos": FigureInfo(
            "What lies where",
            "The middle layer, with a thumbnail wherever there is room for one, and a dot for each other image.",
            ("embedding",),
            has_photos=True,
        ),
        "embedding_cavs": FigureInfo(
            "Each concept's CAV and boundary",
            "The line is where the CAV's decision boundary cuts the plane, and the arrow points to the concept. If the "
            "plane holds little of the CAV, the line says little about the images.",
        ),
    },
)
