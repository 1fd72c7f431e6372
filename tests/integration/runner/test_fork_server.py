"""A job that is forked from the warm process ends as one of its own would."""

import os
import signal
import subprocess
import sys
import time

import pytest

from robust_tcav.core.files import write_json
from robust_tcav.runner.fork_server import ADDRESS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the warm process")

WAITING = """
import os, pathlib, time
pathlib.Path("pid.tmp").write_text(str(os.getpid()))
os.rename("pid.tmp", "pid")
try:
    time.sleep(100)
finally:
    pathlib.Path("stopped").touch()
"""


def wait_for(file):
    for _ in range(1200):
        if file.exists():
            return file.read_text()
        time.sleep(0.1)
    raise TimeoutError(file)


@pytest.fixture
def client(tmp_path):
    (tmp_path / "own.py").write_text(WAITING)
    request = {"name": "m", "spec": {"source": "own.py:build"}, "identity": "m", "info_file": "info.json"}
    request |= {"files": {}, "stores": "store"}
    selection = {key: {} for key in ("classes", "concepts", "negatives", "control_of", "left_out")}
    write_json(tmp_path / "selection.json", selection)
    settings = {"target": "logit", "stores": "store", "noise": None, "shown_classes": {}}
    arguments = {"request": request, "selection_file": "selection.json", "settings": settings}
    write_json(task := tmp_path / "extract" / "m.json", {"arguments": arguments})
    command = [sys.executable, "-m", "robust_tcav.runner", task, "log", "output"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as client:
        client.job = int(wait_for(tmp_path / "pid"))
        assert client.job != client.pid
        yield client


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_job_stops_with_its_client(client, tmp_path, how):
    client.send_signal(how)
    assert "Error: interrupted." in client.communicate()[1]
    assert client.returncode
    assert (tmp_path / "stopped").exists()


def test_a_job_that_is_told_to_stop_ends_in_order_and_says_so(client, tmp_path):
    os.kill(client.job, signal.SIGTERM)
    assert "time limit" in client.communicate()[1]
    assert (tmp_path / "stopped").exists()


def test_a_killed_job_is_reported(client):
    os.kill(client.job, signal.SIGKILL)
    assert "a job was killed" in client.communicate()[1]
    assert client.returncode == 1


def test_a_job_that_cannot_reach_it_runs_by_itself(tmp_path, monkeypatch):
    monkeypatch.setenv(ADDRESS, str(tmp_path / "on another node"))
    write_json(task := tmp_path / "check_models" / "m.json", {"arguments": {"extractions": [], "stores": "store"}})
    subprocess.run([sys.executable, "-m", "robust_tcav.runner", task, "log", "output"], cwd=tmp_path, check=True)
    assert (tmp_path / "output").read_text() == "[]\n"
