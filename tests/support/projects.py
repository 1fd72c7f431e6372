"""Throwaway projects that run the real workflow."""

import json
import os
import re
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from PIL import Image

import forks
from robust_tcav.runner.fork_server import ADDRESS

REPOSITORY = Path(__file__).parents[2]
COMMAND = Path(sys.executable).with_name("robust-tcav")


@dataclass
class Outcome:
    code: int
    output: str

    @property
    def jobs(self):
        return Counter(
            rule for rule in re.findall(r"Finished jobid: \d+ \(Rule: (\w+)\)", self.output) if rule != "all"
        )

    @property
    def photos_seen(self):
        return sum(int(count.replace(",", "")) for count in re.findall(r"the network saw ([\d,]+)", self.output))

    @property
    def loaded_a_network(self):
        return "robust-tcav: loading" in self.output


class Project:
    def __init__(self, folder, study):
        self.folder, self.study = folder, study
        self.file = folder / "study.yaml"

    @property
    def report(self):
        return self.folder / "reports" / self.study["name"]

    def target(self, file):
        return f"reports/{self.study['name']}/{file}"

    def snakemake(self, *arguments, check=True):
        words = [*arguments, "--snakefile", REPOSITORY / "Snakefile", "--cores", "2", "--configfile", self.save()]
        outcome = Outcome(*forks.run_forked(forks.snakemake, words, self.folder))
        assert not (check and outcome.code), outcome.output
        return outcome

    def command_line(self, *arguments, check=True):
        return command(self.folder, "run", self.save().name, "--cores", "2", *arguments, check=check)

    def start(self, *arguments):
        """In a process group of its own, as a terminal would start it."""
        words = [COMMAND, "run", self.save().name, "--cores", "2", *arguments]
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(words, cwd=self.folder, text=True, start_new_session=True, **output)

    def make_tables(self):
        return self.snakemake(self.target("tables/summary.csv"))

    def table(self, name):
        return pd.read_csv(self.report / "tables" / f"{name}.csv")

    def named(self, name):
        """The run that was given --name."""
        return Project(self.folder, self.study | {"name": name})

    @property
    def answers(self):
        return json.loads((self.report / "answers.json").read_text(encoding="utf-8"))

    @property
    def release(self):
        return self.answers["release_check"]["result"]

    def finding(self, name, concept):
        """Where every model has the same."""
        rows = self.table("ranking").set_index(["class", "concept"]).sort_index()
        [finding] = set(rows.loc[[(name, concept)], "finding"])
        return finding

    def tables_as_bytes(self):
        return {file.name: file.read_bytes() for file in (self.report / "tables").iterdir()}

    def save(self):
        self.file.write_text(yaml.safe_dump(self.study, sort_keys=False, allow_unicode=True), encoding="utf-8")
        return self.file


def assert_same_tables(project, other):
    """To within rounding, since a photo's numbers can depend on its batch."""
    assert project.tables_as_bytes().keys() == other.tables_as_bytes().keys()
    for file in project.tables_as_bytes():
        tables = (each.table(Path(file).stem) for each in (project, other))
        pd.testing.assert_frame_equal(*tables, rtol=1e-4, atol=1e-5, obj=file)


def execute(words, folder, check=True):
    done = subprocess.run(words, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert not (check and done.returncode), done.stdout
    return Outcome(done.returncode, done.stdout)


def command(folder, *words, check=True):
    """A test that does without the shared warm process gets the real program, with processes of its own."""
    if ADDRESS not in os.environ:
        return execute([COMMAND, *words], folder, check)
    outcome = Outcome(*forks.run_forked(forks.robust_tcav, words, folder))
    assert not (check and outcome.code), outcome.output
    return outcome


def write_photos(folder, count, seed, tint=(0, 0, 0), size=8):
    folder.mkdir(parents=True, exist_ok=True)
    pixels = (np.random.default_rng(seed).normal(128, 35, (count, size, size, 3)) + tint).clip(0, 255).astype(np.uint8)
    for number, photo in enumerate(pixels):
        Image.fromarray(photo).save(folder / f"{number:03}.png")
    return folder


def read_photos(files):
    return np.stack([np.asarray(Image.open(file)) for file in files])
