"""After any sequence of edits, the tables are those of a cold run. EDIT_SEQUENCES=20 tries more of them."""

import copy
import os
import random
import shutil

import pytest

from projects import Project, assert_same_tables, command, write_photos
from tiny import TinyNetwork, tiny_project

TARGETS = ("summary", "leave_one_out")


class Editor:
    def __init__(self, project, seed):
        self.project, self.rng = project, random.Random(seed)
        self.earlier = [copy.deepcopy(project.study)]

    def some(self, pattern):
        return self.rng.choice(sorted(self.project.folder.glob(pattern)))

    def new_photo(self):
        return write_photos(self.project.folder / "new", 1, self.rng.randrange(100, 10**6)) / "000.png"

    def replace_a_photo_under_its_old_date(self):
        dates = (file := self.some("photos/*/*")).stat()
        shutil.copyfile(self.new_photo(), file)
        os.utime(file, ns=(dates.st_atime_ns, dates.st_mtime_ns))

    def add_a_photo(self):
        self.new_photo().rename(self.some("photos/*") / f"added {self.rng.random()}.png")

    def remove_a_photo(self):
        self.some("photos/*/*").unlink()

    def swap_two_photos(self):
        first, second = self.some("photos/red/*"), self.some("photos/[bwc]*/*")
        aside = first.rename(self.project.folder / "aside")
        second.rename(first)
        aside.rename(second)

    def change_the_cavs(self):
        methods = self.rng.sample(["mean", "svm", "median"], self.rng.randint(1, 2))
        self.project.study["cavs"] = {"seeds": self.rng.randint(1, 3), "methods": methods}

    def change_the_negatives(self):
        self.project.study["negatives"] |= {"sets": self.rng.randint(2, 4), "sizes": [self.rng.randint(5, 12)]}

    def change_a_concept(self):
        self.project.study["concepts"]["red"] = {"path": "photos/red", self.rng.choice(["count", "sample"]): 12}

    def change_the_seed(self):
        self.project.study["seed"] = self.rng.randrange(100)

    def change_the_models_keys(self):
        choices = [{"layers": ["first"]}, {"gradient": "logit"}, {"pixels": [0, 1]}, {"shard_size": 60}]
        self.project.study["models"]["tiny"] |= self.rng.choice(choices)

    def change_a_label(self):
        self.project.study["classes"]["cold"] = {"path": "photos/cold", "label": self.rng.randrange(3)}

    def replace_the_model(self):
        TinyNetwork(self.rng.randrange(1, 100)).save(self.project.folder / "tiny.keras")

    def go_back(self):
        self.project.study = copy.deepcopy(self.rng.choice(self.earlier))

    def damage_a_file(self):
        if files := sorted(self.project.folder.glob("data/**/*.h5")):
            file = self.rng.choice(files)
            file.unlink() if self.rng.random() < 0.5 else os.truncate(file, 900)

    def clean(self):
        self.project.save()
        command(self.project.folder, "clean")


EDITS = [edit for name, edit in vars(Editor).items() if name[0] != "_" and name not in ("some", "new_photo")]


def run(project):
    project.snakemake(*(project.target(f"tables/{table}.csv") for table in TARGETS))


@pytest.mark.parametrize("seed", range(int(os.environ.get("EDIT_SEQUENCES", 1))))
def test_the_tables_are_a_cold_runs(tmp_path, seed):
    project = tiny_project(tmp_path / "edited")
    project.study |= {"experiments": {"leave_one_out": {"classes": ["warm"], "concepts": ["red"]}}}
    project.study["negatives"]["sizes"] = [10]
    editor = Editor(project, seed)
    run(project)
    for edit in editor.rng.sample(EDITS, len(EDITS)):
        print(edit.__name__)
        edit(editor)
        if editor.rng.random() < 0.3:
            run(project)
            editor.earlier.append(copy.deepcopy(project.study))
    run(project)
    shutil.copytree(project.folder, tmp_path / "cold", ignore=shutil.ignore_patterns("data", "reports", ".*"))
    run(cold := Project(tmp_path / "cold", project.study))
    assert_same_tables(project, cold)
