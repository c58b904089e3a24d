import base64
import hashlib
import json
import os
import signal
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import pytest
from huggingface_hub import constants

from engine.checkpoints import backup
from engine.jobs.training_jobs import job_of, run_here
from engine.progress import ignore_progress
from engine.training.runs import list_runs
from engine.training.tasks.finetune import Finetune
from engine.training.tasks.flow import FlowTask

TOKEN = "hf_" + "notAReal" * 4
COMMIT = "a" * 40


@pytest.fixture(scope="session")
def training_home(tmp_path_factory):
    """One workspace for many tests, so that the clips are checked and aligned once."""
    return tmp_path_factory.mktemp("training")


@pytest.fixture
def train(training_home, one_speaker, monkeypatch, request):
    """Trains `finetune-debug` in this process, in a run named after the test. It makes no samples unless asked."""
    monkeypatch.setenv("SWARA_HOME", str(training_home))
    own_name = "".join(filter(str.isalnum, request.node.name))[-50:]

    def run(name="", preset="finetune-debug", samples=False, progress=ignore_progress, **choices):
        with monkeypatch.context() as patch:
            if not samples:
                for task in (Finetune, FlowTask):
                    patch.setattr(task, "preview", lambda *_: None)
            choices = {"data_dir": str(one_speaker), **choices}
            return run_here(own_name + name, preset, choices, progress, lambda _: None)

    return run


@pytest.fixture
def stop_after():
    """Makes a progress callback that asks the run to stop, as Stop or a signal would. It ends one step later."""

    def callback(step, how="stop"):
        def watch(_, message):
            if message.startswith(f"Step {step} of") and how == "signal":
                os.kill(os.getpid(), signal.SIGTERM)
            elif message.startswith(f"Step {step} of"):
                for run in list_runs():
                    job_of(run).stop()

        return watch

    return callback


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A loopback stand-in for the Hub. Each of `faults` spoils one commit or download: a status, or "drop"."""
    state = SimpleNamespace(
        files={}, private=None, faults={"commit": [], "resolve": []}, tokens=set(), down=False, token=TOKEN
    )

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
            elif path == "/api/validate-yaml":
                self.answer({})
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
