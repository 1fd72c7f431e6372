from robust_tcav.experiments.reporting import FigureInfo, ReportSection

SECTION = ReportSection(
    "Do the layers tell the concepts apart?",
    "The concepts' and the negatives' photos, in two dimensions.",
    figures={
        "embedding": FigureInfo(
            "The activations, by concept",
            ("embedding",),
            "Each mark is a photo. A concept that forms its own cluster is one that the layer tells apart. In t-SNE "
            "and UMAP only neighbourhoods mean something, not the distances between clusters.",
        ),
        "embedding_categories": FigureInfo(
            "The activations, by category",
            ("embedding", "accuracy_by_category"),
            "The same marks, coloured by each concept's category.",
        ),
        "embedding_photos": FigureInfo(
            "What lies where",
            ("embedding",),
            "The middle layer, with a thumbnail wherever there is room for one, and a dot for each other photo.",
            has_photos=True,
        ),
        "embedding_cavs": FigureInfo(
            "Each concept's CAV and boundary",
            ("embedding_cavs",),
            "One concept and its negatives. The line is where the CAV's boundary cuts the plane, and the arrow points "
            "to the concept. The less of the CAV a plane holds, the less that line says about the photos around it.",
        ),
    },
)
