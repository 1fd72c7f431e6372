"""A model that runs the user's code is stale with whatever loading it reads or produces."""

import importlib.util
import sys

import pytest
import torch

from marks import mark_module, mark_project
from robust_tcav.backends.fingerprint import Fingerprint
from robust_tcav.pipeline.extraction import ModelPlan
from robust_tcav.pipeline.plan import Plan
from robust_tcav.study.reading import read_study

CODE = {
    "net.py": """
import os, pathlib, sys
import torch
from project.models.small import small

sys.path.insert(0, os.path.join(os.path.dirname(__file__), "src"))
import on_path

def build():
    pathlib.Path(__file__).with_name("sett" + "ings.txt").read_text()
    net = small()
    net.register_forward_hook(lambda _, __, logits: logits * float(os.environ.get("TEMPERATURE", 1)))
    return net
""",
    "project/models/small.py": "from ..layers import nn\n"
    "small = lambda: nn.Sequential(nn.Conv2d(3, 2, 1), nn.ReLU(), nn.Flatten(), nn.Linear(512, 2))",
    "project/layers.py": "from torch import nn",
    "src/on_path.py": "",
    "settings.txt": "",
    "unrelated.py": "",
}
CONSTANT = """
from torch import nn
from parts import last

def build():
    net = nn.Sequential(nn.Conv2d(3, 2, 1), nn.ReLU(), nn.Flatten(), last)
    for weight in net.parameters():
        nn.init.constant_(weight, 0.5)
    return net
"""
EARLIER_KEY = "b986bdcc6b5411401a2d8a04"  # of that model, as ec5b154 named its folder in the store
GATE = """
import torch

class Gate(torch.nn.Module):
    def forward(self, x):
        return x.mean((2, 3)) * torch.tensor([{}, 1, 1, 1])
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project = mark_project(tmp_path)
    project.study["classes"]["sky"]["concepts"] = ["logo"]
    project.study["concepts"] = {"logo": project.study["concepts"]["logo"]}
    project.study["models"]["net"]["size"] = 16
    return project


def test_a_function_is_stale_with_what_it_reads_and_with_what_it_does(project, monkeypatch):
    for name, text in CODE.items():
        (file := project.folder / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    project.study["models"]["net"] |= {"source": "net.py:build", "layers": "1"}
    names = [Plan(project.save(), {}).results_name]

    def is_stale():
        names.append(Plan(project.file, {}).results_name)
        return names[-1] != names[-2]

    stale_with = []
    for name in ("project/layers.py", "src/on_path.py", "settings.txt", "unrelated.py"):
        (project.folder / name).write_text(f"{CODE[name]}\n# edited")
        stale_with += [name] if is_stale() else []
    assert stale_with == ["project/layers.py", "src/on_path.py", "settings.txt"]
    monkeypatch.setenv("TEMPERATURE", "2")
    assert is_stale()


def test_a_warm_run_fails_a_pickled_model_whose_class_now_uses_the_mark(project, monkeypatch):
    (gate := project.folder / "gate.py").write_text(GATE.format(0))
    found = importlib.util.spec_from_file_location("gate", gate)
    monkeypatch.setitem(sys.modules, "gate", module := importlib.util.module_from_spec(found))
    found.loader.exec_module(module)
    net = mark_module(32)
    net.pooled = module.Gate()
    torch.save(net, "whole.pt")
    project.study["models"]["net"] |= {"source": "whole.pt", "trusted": True}

    def run():
        return project.command_line(project.target("tables/ranking.csv"), "--fail-on-rejected", check=False)

    assert run().code == 0
    assert "the network saw" not in run().output
    gate.write_text(GATE.format(1.0))
    assert run().code == 3


def test_a_functions_store_from_an_earlier_release_is_kept(project):
    (project.folder / "net.py").write_text(CONSTANT)
    (project.folder / "parts.py").write_text("from torch import nn\nlast = nn.Linear(512, 2)")
    project.study["models"]["net"] |= {"source": "net.py:build", "layers": "1"}
    (earlier := project.folder / "data/store" / EARLIER_KEY).mkdir(parents=True)
    (earlier / "rows").touch()
    key = Plan(project.save(), {}).models["net"].request.load().info.key
    assert [file.parent.name for file in project.folder.glob("data/store/*/rows")] == [key]


def test_two_copies_of_a_script_are_two_models(project):
    for name in ("first", "second"):
        (project.folder / name).mkdir()
        (project.folder / name / "net.py").write_text(CONSTANT)
    model = project.study["models"]["net"]
    project.study["models"] = {name: model | {"source": f"{name}/net.py:build"} for name in ("first", "second")}
    study = read_study(project.save())
    assert len({ModelPlan(study, name).identity.record for name in study.models}) == 2


def test_a_masked_class_hides_no_change_of_the_other_logits():
    before = Fingerprint(logits=[-1e9, 2, 0.5] * 3)
    assert Fingerprint(logits=[-1e9, 2.00001, 0.5] * 3).has_logits_of(before)
    assert not Fingerprint(logits=[-1e9, 2.1, 0.5] * 3).has_logits_of(before)
