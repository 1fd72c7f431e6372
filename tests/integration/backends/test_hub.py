"""Revisions of a repository, on a hub of our own at 127.0.0.1."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import huggingface_hub.constants
import huggingface_hub.hf_api
import pytest

from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.core.messages import StudyError
from robust_tcav.pipeline.identity import request_for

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
        yield state
        server.shutdown()


def save_classifier(framework, folder):
    if framework == "torch":
        from transformers import ResNetConfig, ResNetForImageClassification

        config = ResNetConfig(embedding_size=4, hidden_sizes=[4], depths=[1], layer_type="basic")
        return ResNetForImageClassification(config).save_pretrained(folder)
    from presets import small_classifier

    return small_classifier().save_to_preset(folder)


@pytest.mark.parametrize("framework", ["keras", "torch"])
def test_a_model_keeps_its_first_revision_until_the_study_names_another(hub, tmp_path, monkeypatch, framework):
    def request(**keys):
        return request_for(
            "net", NetworkSpec(source="hf://owner/net", framework=framework, size=16, pixels=[0, 1], **keys)
        )

    for commit in (FIRST, SECOND):
        save_classifier(framework, tmp_path / commit)
    first = request().load().info
    assert (first.revision, list(request().revision_warnings())) == (FIRST, [])

    hub.main, hub.requests = SECOND, 0
    assert (request().load().info, hub.requests) == (first, 0)
    [warning] = request().revision_warnings()
    assert f"give revision: {SECOND}" in warning
    second = request(revision=SECOND).load().info
    assert (second.revision, second.key == first.key) == (SECOND, False)
    with pytest.raises(StudyError, match="has no revision 'v3'"):
        request(revision="v3").load()

    hub.is_up, hub.requests = False, 0
    monkeypatch.setenv("ROBUST_TCAV_DATA_DIR", "other")
    assert (request().load().info, hub.requests) == (first, 1)  # from the cache, with no second try
