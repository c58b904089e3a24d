"""Fixtures that point the Hub's client at the stand-in."""

import threading
from http.server import ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from engine.hub import errors
from engine.hub.catalogue import KOKORO, WAV2VEC2, WHISPER
from tests.hub_stand_in import Handler, Hub


@pytest.fixture
def hub(monkeypatch):
    """Points the Hub's client at a loopback stand-in, once the models that tests share are on this computer."""
    for model in (KOKORO, WAV2VEC2, WHISPER["base"]):
        model.fetch()
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.hub = Hub(f"http://127.0.0.1:{server.server_port}")
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    monkeypatch.setenv("HF_ENDPOINT", server.hub.address)
    monkeypatch.setenv("HF_TOKEN", server.hub.token)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(errors, "_WAITS_S", (0.01,) * 4)
    yield server.hub
    server.shutdown()
    server.server_close()


@pytest.fixture
def model_hub(hub, workspace, tmp_path, monkeypatch):
    """The stand-in with a public repository, and a computer that has downloaded nothing."""
    hub.private = False
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_XET_CACHE", str(tmp_path / "xet"))
    monkeypatch.delenv("SWARA_MODELS", raising=False)
    return hub
