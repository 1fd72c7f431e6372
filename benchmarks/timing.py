"""Timing a command, and the rows that the benchmark prints."""

import os
import re
import statistics
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

BIN = Path(sys.executable).parent
CORES = 2


class Timed(NamedTuple):
    seconds: float
    gigabytes: float  # of its largest process or job
    output: str


class Ratio(NamedTuple):
    measure: str
    runs: list[Timed]
    other_runs: list[Timed]
    target: str

    def __str__(self) -> str:
        first, second = (statistics.mean(run.seconds for run in runs) for runs in (self.runs, self.other_runs))
        times = f"{with_spread(self.runs)} | {with_spread(self.other_runs)} | {first / second:.2f}"
        sizes = [max(run.gigabytes for run in runs) for runs in (self.runs, self.other_runs)]
        memory = " against ".join(f"{size:.1f}" for size in sizes) if all(sizes) else ""
        return f"| {self.measure} | {times} | {self.target} | {memory} |"


def with_spread(runs: list[Timed]) -> str:
    """The mean time, and the range of several."""
    seconds = [run.seconds for run in runs]
    spread = f" ({min(seconds):.1f} to {max(seconds):.1f})" if len(runs) > 1 else ""
    return f"{statistics.mean(seconds):.1f}{spread}"


def interleaved(first: Callable[[], Any], second: Callable[[], Any], rounds: int) -> tuple[list[Any], list[Any]]:
    """Each run of `first` lies between two of `second`, since a shared machine's speed drifts."""
    runs, other_runs = [], [second()]
    for _ in range(rounds):
        runs.append(first())
        other_runs.append(second())
    return runs, other_runs


def timed(command: list[Any], folder: Path) -> Timed:
    folder.mkdir(exist_ok=True)
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed:\n{output}")
    return Timed(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9, output)


@contextmanager
def cpu_seconds_of(module: str) -> Iterator[list[float]]:
    """Readings of the CPU time of the process below this one that runs a module. Its children do not count."""

    def watch() -> None:
        while not finished.wait(0.25):
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    if module in process.cmdline() and module not in process.parent().cmdline():
                        readings.append(process.cpu_times().user + process.cpu_times().system)

    readings: list[float] = []
    finished = threading.Event()
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield readings
    finally:
        finished.set()
        watcher.join()


def seconds_by_stage(folder: Path) -> Counter[str]:
    """Of the jobs that ran there."""
    seconds = Counter[str]()
    for log in folder.glob("data/logs/*/*.log"):
        for stage, own in re.findall(r"(\w+): done in ([\d.]+) s", log.read_text()):
            seconds[stage] += float(own)
    return seconds


def profile(folder: Path) -> str:
    stages = ", ".join(f"{stage} {seconds:.1f}" for stage, seconds in seconds_by_stage(folder).most_common(8))
    return f"| its jobs' seconds | {stages} |"
