"""Revisions of a repository, on a hub of our own at 127.0.0.1."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import huggingface_hub.constants
import huggingface_hub.hf_api
import pytest

from robust_tcav.cli.fetch import fetch
from robust_tcav.core.messages import StudyError
from robust_tcav.pipeline.plan import Plan
from robust_tcav.runner.fork_server import ADDRESS
from tiny import tiny_project

FIRST, SECOND = "1" * 40, "2" * 40


@pytest.fixture
def hub(tmp_path, monkeypatch):
    state = SimpleNamespace(main=FIRST, requests=0, is_up=True)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests += 1
            words = self.path.partition("?")[0].split("/")
            is_listing = words[1] == "api"
            asked = words[-1] if "revision" in words else "main" if is_listing else words[4]
            folder = tmp_path / (commit := state.main if asked == "main" else asked)
            files = [{"rfilename": file.name} for file in folder.glob("*")]
            listing = json.dumps({"id": "owner/net", "sha": commit, "siblings": files}).encode()
            content = listing if is_listing else (folder / words[-1]).read_bytes()
            self.send_response(503 if not state.is_up else 200 if files else 404)
            headers = {
                "X-Repo-Commit": commit,
                "ETag": hashlib.sha1(content).hexdigest(),
                "Content-Length": len(content),
            }
            for key, value in (headers | ({} if files else {"X-Error-Code": "RevisionNotFound"})).items():
                self.send_header(key, str(value))
            self.end_headers()
            self.wfile.write(content * (self.command == "GET"))

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address, constants = f"http://127.0.0.1:{server.server_port}", huggingface_hub.constants
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        for key, value in {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": template,
            "HF_HUB_OFFLINE": False,
        }.items():
            monkeypatch.setattr(constants, key, value)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", address)
        monkeypatch.chdir(tmp_path)
        state.environment = {"HF_ENDPOINT": address, "HF_HUB_CACHE": str(tmp_path / "cache"), "HF_HUB_OFFLINE": "0"}
        yield state
        server.shutdown()


def save_classifier(framework, folder):
    if framework == "torch":
        from transformers import ResNetConfig, ResNetForImageClassification

        config = ResNetConfig(embedding_size=4, hidden_sizes=[4], depths=[1], layer_type="basic")
        return ResNetForImageClassification(config).save_pretrained(folder)
    from presets import small_classifier

    return small_classifier().save_to_preset(folder)


def hub_project(folder, framework):
    for commit in (FIRST, SECOND):
        save_classifier(framework, folder / commit)
    project = tiny_project(folder, with_model=False)
    model = {"source": "hf://owner/net", "framework": framework, "size": 16, "pixels": [0, 1]}
    classes = {"warm": {"path": "photos/warm", "label": 0, "rejects": "red"}}
    project.study |= {"models": {"net": model}, "classes": classes, "concepts": {"red": "photos/red"}}
    return project


@pytest.mark.parametrize(("framework", "keys"), [("keras", {}), ("torch", {"revision": "main"})])
def test_a_model_follows_its_branch_unless_the_study_names_a_commit(hub, tmp_path, monkeypatch, framework, keys):
    project = hub_project(tmp_path, framework)
    model = project.study["models"]["net"]

    def fetched(**keys):
        project.study["models"]["net"] = model | keys
        fetch(project.save())
        return Plan(project.file, {}).models["net"].request.info()

    first = fetched(**keys)
    hub.main = SECOND
    second = fetched(**keys)
    assert (first.revision, second.revision, first.key == second.key) == (FIRST, SECOND, False)

    hub.requests = 0
    assert (fetched(revision=FIRST), hub.requests) == (first, 0)
    with pytest.raises(StudyError, match="has no revision 'v3'"):
        fetched(revision="v3")

    hub.is_up = False
    monkeypatch.setenv("ROBUST_TCAV_DATA_DIR", "other")
    assert (fetched(**keys), hub.requests) == (second, 2)  # from the cache, with no second try


@pytest.mark.acceptance
def test_a_release_check_does_not_pass_a_model_that_may_be_outdated(hub, tmp_path, monkeypatch):
    project = hub_project(tmp_path, "torch")
    monkeypatch.delenv(ADDRESS)  # the tests' warm process has read the hub's address
    for key, value in hub.environment.items():
        monkeypatch.setenv(key, value)

    def doubts_revision():
        outcome = project.command_line(project.target("tables/ranking.csv"), "--fail-on-rejected", check=False)
        assert outcome.code in (0, 3), outcome.output
        return f"revision: {FIRST}" in outcome.output

    assert not doubts_revision()
    hub.is_up = False
    assert doubts_revision()
