"""The memory and time that each stage may need, from the study's size.

The rates allow several times what slow cores need, since a scheduler kills a job that asked for too little.
"""

from typing import NamedTuple

FLOPS = 3e9
FIT_SECONDS = {"mean": 0.02}  # on a hundred images; 0.1 for the others
DESCRIBER_BYTES, CROP_SECONDS = 4e9, 2  # of a SigLIP of the base size
PASS_SECONDS = 5e-8  # for each value that a network computes


class Cost(NamedTuple):
    memory: float  # bytes
    seconds: float


class NetworkSize(NamedTuple):
    weights: int
    pass_values: int  # of all its layers, for one image
    widths: list[int]  # the values of each chosen layer
    channels: int  # the most of any chosen layer


class Size(NamedTuple):
    """Of one model's part of a study."""

    network: NetworkSize
    batch: int
    images: int
    job_images: int  # in one job of the extraction
    class_images: int  # of the largest class
    erased_images: int
    searched_images: int  # in one job
    cav_images: list[int]  # of each of a concept's CAVs
    classes: int
    concepts: int
    questions: int  # pairs of a class and a concept
    components: int
    has_describer: bool
    tuned_batch: int
    tuned_steps: int  # with the trials
    seeds: int
    methods: list[str]
    drawing_seconds: float

    @property
    def layers(self) -> int:
        return len(self.network.widths)

    @property
    def width(self) -> int:
        """Of all the chosen layers together."""
        return sum(self.network.widths)

    @property
    def medians(self) -> int:
        """The CAVs that are held at full width."""
        return self.seeds if "median" in self.methods else 0

    @property
    def erasures(self) -> int:
        """The passes of the layer tests, with the adding."""
        return 2 * self.questions * (self.erased_images + 50) * self.layers


def extracting(size: Size) -> Cost:
    memory = 2e9 + 16 * size.network.weights + 4 * size.batch * size.network.pass_values
    return Cost(memory, 300 + PASS_SECONDS * size.network.pass_values * size.job_images)


def fitting_cavs(size: Size) -> Cost:
    memory = 1e9 + 8 * max(size.cav_images) ** 2 * (2 * size.seeds + 4) + 8 * size.medians * max(size.network.widths)
    fits = sum(FIT_SECONDS.get(method, 0.1) for method in size.methods) * size.seeds * size.layers
    products = sum(images**2 + 300 * size.medians * images for images in size.cav_images) * size.width / FLOPS
    return Cost(memory, products + fits * sum(max(1, images / 100) ** 1.3 for images in size.cav_images))


def comparing_concepts(size: Size) -> Cost:
    return Cost(1e9, 50 * size.images * size.width / FLOPS)


def scoring(size: Size) -> Cost:
    memory = 1e9 + 32 * size.images * size.class_images + 8 * size.medians * max(size.network.widths)
    products = 2 * size.images * size.class_images * size.width / FLOPS
    return Cost(memory, products + 1e-3 * size.images * size.concepts * size.layers * len(size.methods))


def describing_negatives(size: Size) -> Cost:
    side = min(size.network.channels, max(size.images, 4096))  # a wider layer is flat, and uses the Gram matrix
    return Cost(1e9 + 40 * side**2, (size.images * size.width * (side + 200) + side**3) / FLOPS)


def fitting_detectors(size: Size) -> Cost:
    return Cost(describing_negatives(size).memory, 200 * size.images * size.width / FLOPS)


def testing_concepts(size: Size) -> Cost:
    memory = extracting(size).memory + 12 * size.batch * size.network.pass_values
    edited = 6 * size.questions * size.erased_images
    return Cost(memory, 300 + 1e-8 * size.network.pass_values * (size.erasures + edited))


def describing_images(size: Size) -> Cost:
    return Cost(DESCRIBER_BYTES, 1200 + CROP_SECONDS * max(600, 50 * size.classes))


def scanning(size: Size) -> Cost:
    memory = testing_concepts(size).memory + describing_negatives(size).memory
    return Cost(memory, 600 + size.classes * size.layers * (100 + 3e-5 * size.network.pass_values))


def discovering(size: Size) -> Cost:
    memory = testing_concepts(size).memory + describing_negatives(size).memory + 3000 * size.components * size.images
    seconds = 300 + size.classes * size.layers * size.components * (5 + 3e-7 * size.network.pass_values)
    if size.has_describer:
        return Cost(memory + DESCRIBER_BYTES, seconds + 600 + CROP_SECONDS * 6 * size.classes * size.components)
    return Cost(memory, seconds)


def searching(size: Size) -> Cost:
    memory = extracting(size).memory + 1000 * size.searched_images * size.concepts * size.layers
    return Cost(memory, 300 + PASS_SECONDS * size.network.pass_values * size.searched_images)


def repairing(size: Size) -> Cost:
    memory = extracting(size).memory + describing_negatives(size).memory
    memory += 24 * size.network.weights + 12 * size.tuned_batch * size.network.pass_values
    passes = 1000 * size.concepts + size.tuned_batch * size.tuned_steps
    return Cost(memory, 600 + PASS_SECONDS * size.network.pass_values * passes)


def assessing_repair(size: Size) -> Cost:
    memory = 2 * extracting(size).memory + describing_negatives(size).memory
    return Cost(memory, 600 + size.network.pass_values * (PASS_SECONDS * size.images + 2e-8 * size.erasures))


def experimenting(size: Size) -> Cost:
    fitted = fitting_cavs(size)
    scored = scoring(size)
    return Cost(fitted.memory + scored.memory, 1800 + 2 * (fitted.seconds + scored.seconds))


def inspecting(size: Size) -> Cost:
    extracted = extracting(size)
    return Cost(extracted.memory + scoring(size).memory, extracted.seconds + experimenting(size).seconds)


def training(size: Size) -> Cost:
    return Cost(3e9, 1800)


def drawing_pictures(size: Size) -> Cost:
    return Cost(1.5e9, size.drawing_seconds)


def drawing_figure(size: Size) -> Cost:
    return Cost(1.5e9, min(900, 90 + size.questions * size.layers))
