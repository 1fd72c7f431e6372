"""Rank the words that each of one model's classes relies on. One job does them all, so the network is loaded once."""

from itertools import chain
from pathlib import Path

from robust_tcav.core.files import read_json
from robust_tcav.discovery.scan.analysis import ScanTask
from robust_tcav.discovery.scan.rows import Scanner
from robust_tcav.images.word_regions import FoundWords
from robust_tcav.pipeline.stages.run_experiment import save_rows
from robust_tcav.store.network_files import NetworkFiles
from robust_tcav.store.stored_model import StoredModel


def run(output: Path, store: Path, model_key: str, task: ScanTask, words_file: Path, network: NetworkFiles) -> None:
    found = FoundWords.model_validate(read_json(words_file))
    scanner = Scanner(task, found, StoredModel.of_files(store, model_key, network))
    save_rows(chain.from_iterable(map(scanner.rows, task.classes)), output, "scan")
