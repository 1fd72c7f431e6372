"""Discover the components of each of one model's classes. One job does them all, so that the network is loaded once."""

from functools import partial
from itertools import chain
from pathlib import Path

from robust_tcav.discovery.component_maps import ClassImages
from robust_tcav.discovery.naming import Namer
from robust_tcav.discovery.rows import discovery_rows
from robust_tcav.pipeline.stages.run_experiment import save_rows
from robust_tcav.reliance.concept_detectors import FittedDetectors
from robust_tcav.store.detector_files import load_at_layer
from robust_tcav.store.network_files import NetworkFiles
from robust_tcav.store.stored_model import StoredModel
from robust_tcav.words.settings import DescriberChoice


def run(
    output: Path,
    store: Path,
    model_key: str,
    classes: list[ClassImages],
    concepts: dict[str, Path],
    describer: DescriberChoice | None,
    embeddings: Path,
    network: NetworkFiles,
) -> None:
    """`concepts` has each one's file of detectors."""
    stored = StoredModel.of_files(store, model_key, network)
    detectors = {name: partial(load_at_layer, FittedDetectors, file) for name, file in concepts.items()}
    namer = Namer(describer, embeddings)
    rows = (discovery_rows(class_images, stored, detectors, namer) for class_images in classes)
    save_rows(chain(*rows), output, "discover")
