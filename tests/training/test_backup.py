import base64
import functools
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import pytest
import torch
from huggingface_hub import constants

from engine.checkpoints import backup
from engine.checkpoints.checkpoint import TRAINING
from engine.jobs.training_jobs import job_of, summarise

TOKEN = "hf_" + "notAReal" * 4
COMMIT = "a" * 40
BACKED_UP = {"push_to_hub": True, "hf_repo": "owner/runs"}


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A loopback stand-in for the Hub. Each of `faults` spoils one commit or download: a status, or "drop"."""
    state = SimpleNamespace(files={}, private=None, faults={"commit": [], "resolve": []}, tokens=set(), down=False)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            path, body = unquote(urlsplit(self.path).path), self.rfile.read(int(self.headers["Content-Length"]))
            if self.is_spoiled(path):
                return
            if path == "/api/repos/create":
                request = json.loads(body)
                if state.private is None:
                    state.private = request.get("private") or request.get("visibility") == "private"
                self.answer({"url": f"{address}/owner/runs"})
            elif "/preupload/" in path:
                files = json.loads(body)["files"]
                self.answer({"files": [file | {"uploadMode": "regular", "shouldIgnore": False} for file in files]})
            else:
                files = (line["value"] for line in map(json.loads, body.splitlines()) if line["key"] == "file")
                state.files |= {file["path"]: base64.b64decode(file["content"]) for file in files}
                self.answer({"commitUrl": f"{address}/owner/runs/commit/{COMMIT}", "commitOid": COMMIT})

        def do_GET(self):
            path = unquote(urlsplit(self.path).path)
            if self.is_spoiled(path):
                return
            if state.private is None:
                self.answer(b"", 404, "RepoNotFound")
            elif path.startswith("/api/"):
                self.answer({"id": "owner/runs", "sha": COMMIT, "private": state.private})
            elif (data := state.files.get(path.split("/", 5)[5])) is None:
                self.answer(b"", 404, "EntryNotFound")
            else:
                self.answer(data)

        do_HEAD = do_GET

        def is_spoiled(self, path):
            state.tokens.add(self.headers["Authorization"])
            faults = next((left for kind, left in state.faults.items() if f"/{kind}/" in path and left), None)
            fault = 400 if state.down else faults and faults.pop(0)
            if isinstance(fault, int):
                self.answer({"error": f"Refused {self.headers['Authorization']}"}, fault)
            return bool(fault)

        def answer(self, value, status=200, code=None):
            body = value if isinstance(value, bytes) else json.dumps(value).encode()
            self.send_response(status)
            headers = {"X-Repo-Commit": COMMIT, "ETag": f'"{hashlib.sha256(body).hexdigest()}"', "X-Error-Code": code}
            for name, text in (headers | {"Content-Length": str(len(body))}).items():
                if text:
                    self.send_header(name, text)
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setenv("HF_ENDPOINT", address)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(backup, "_WAITS_S", (0.01,) * 4)
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    yield state
    server.shutdown()
    server.server_close()


@pytest.fixture
def train(train):
    return functools.partial(train, preset="flow-debug")


def test_a_new_machine_goes_on_from_a_backup_made_through_a_500_and_a_dropped_connection(
    train, hub, stop_after, tmp_path, monkeypatch
):
    whole = train("whole", max_steps=4).checkpoints.readable()[-1].tensors(TRAINING)
    hub.faults["commit"] = [500, "drop"]

    first = train(samples=True, progress=stop_after(1), max_steps=4, **BACKED_UP)
    assert summarise(first).state.status == "stopped" and hub.faults["commit"] == []
    assert hub.private and hub.tokens == {f"Bearer {TOKEN}"}
    assert any(name.endswith("samples/step_2/alignment.png") for name in hub.files)
    assert not any("reference" in name for name in hub.files)

    monkeypatch.setenv("SWARA_HOME", str(tmp_path / "new machine"))
    hub.faults["resolve"] = [500, "drop"]
    second = train(max_steps=4, **BACKED_UP)
    assert "Fetching step 2" in second.log_tail() and hub.faults["resolve"] == []
    assert [record["step"] for record in second.metrics.read() if "loss" in record] == [1, 2, 3, 4]
    ended = second.checkpoints.readable()[-1].tensors(TRAINING)
    assert all(torch.equal(ended[name], whole[name]) for name in whole)
    assert json.loads(hub.files[f"{second.name}/latest.json"])["steps"] == [2, 4]


@pytest.mark.parametrize(("trouble", "cause"), [({"down": True}, "answered 400"), ({"private": False}, "public")])
def test_a_backup_that_cannot_be_made_is_said_and_stops_nothing(train, hub, trouble, cause):
    vars(hub).update(trouble)
    run = train(max_steps=1, **BACKED_UP)
    state = job_of(run).state()
    assert state.status == "finished" and cause in state.message
    assert not hub.files
    assert not any(TOKEN.encode() in path.read_bytes() for path in run.folder.rglob("*") if path.is_file())
