"""The job graph: one record for each stage. The rules, the planned jobs and a dry run all follow it."""

from collections.abc import Callable
from dataclasses import dataclass

from robust_tcav.pipeline import costs
from robust_tcav.pipeline.costs import Cost, Size


@dataclass(frozen=True)
class Stage:
    output: str  # within the data folder
    after: tuple[str, ...] = ()  # the stages whose outputs it may read
    cost: Callable[[Size], Cost] | None = None  # none for a stage that runs where Snakemake does
    activity: str | None = None  # what the command says while it runs
    is_late: bool = False  # its jobs are planned from the manifests of the extractions
    least_concepts: int = 0  # a study with fewer has no such job


_IMAGES = ("fetch_archive", "unpack_shards", "draw_pictures")
_BEFORE_EXTRACTION = ("select_photos", *_IMAGES, "train_network")
_CAVS, _DETECTORS = ("extract", "fit_cavs"), ("extract", "fit_detectors")
_EXTRACTING = "extracting activations and gradients"

STAGES = {
    # Images and models
    "fetch_archive": Stage("archives/{job}"),
    "unpack_shards": Stage("samples/{job}"),
    "draw_pictures": Stage("pictures/{job}", cost=costs.drawing_pictures),
    "train_network": Stage("networks/{job}", cost=costs.training, activity="training networks"),
    "find_words": Stage("words/{job}.json", _IMAGES, costs.describing_images, "finding words in the images"),
    "select_photos": Stage("selections/{job}.json", (*_IMAGES, "find_words")),
    "check_models": Stage("checks/{job}.json"),
    "extract_shard": Stage("shards/{job}.json", _BEFORE_EXTRACTION, costs.extracting, _EXTRACTING),
    "extract": Stage("extractions/{job}.json", (*_BEFORE_EXTRACTION, "extract_shard"), costs.extracting, _EXTRACTING),
    # TCAV
    "fit_cavs": Stage(
        "cavs/{job}.h5", ("extract",), costs.fitting_cavs, "fitting CAVs", is_late=True, least_concepts=1
    ),
    "compare_concepts": Stage(
        "similarities/{job}.json", ("extract",), costs.comparing_concepts, is_late=True, least_concepts=2
    ),
    "score_class": Stage("scores/{job}.json", _CAVS, costs.scoring, "scoring", is_late=True),
    "gather_scores": Stage("results/{job}", ("extract", "score_class", "compare_concepts")),
    # Reliance
    "describe_negatives": Stage("backgrounds/{job}.h5", ("extract",), costs.describing_negatives, is_late=True),
    "fit_detectors": Stage(
        "detectors/{job}.h5", ("extract", "describe_negatives"), costs.fitting_detectors, is_late=True, least_concepts=1
    ),
    "erase_concepts": Stage(
        "erasures/{job}.json", _DETECTORS, costs.testing_concepts, "testing concepts", is_late=True
    ),
    "gather_reliance": Stage("reliance/{job}", ("erase_concepts",)),
    # Discovery and repair
    "scan_words": Stage("scans/{job}.json", ("extract", "find_words"), costs.scanning, "testing words", is_late=True),
    "discover_components": Stage("discoveries/{job}.json", _DETECTORS, costs.discovering, is_late=True),
    "search_photos": Stage("searches/{job}.json", _DETECTORS, costs.searching, is_late=True),
    "gather_search": Stage("search_results/{job}", ("search_photos",)),
    "repair_model": Stage("repairs/{job}", _DETECTORS, costs.repairing, "repairing", is_late=True),
    "assess_repair": Stage(
        "assessments/{job}.json", (*_DETECTORS, "repair_model"), costs.assessing_repair, is_late=True
    ),
    # Experiments
    "run_experiment": Stage("sweeps/{job}.json", _CAVS, costs.experimenting, "running experiments", is_late=True),
    "run_inspection": Stage("inspections/{job}.json", _CAVS, costs.inspecting, "inspecting concepts", is_late=True),
    "gather_experiment": Stage(
        "experiments/{job}",
        (
            *("extract", "run_experiment", "run_inspection"),
            *("scan_words", "discover_components", "repair_model", "assess_repair"),
        ),
    ),
}
# The report's other stages are quick, and run where Snakemake does. Their rules name the tables that they read.
FIGURE = Stage("", cost=costs.drawing_figure, activity="drawing figures")


def stage_of(rule: str) -> Stage | None:
    return FIGURE if rule == "draw_figure" else STAGES.get(rule)
