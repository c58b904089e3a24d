import errno
import inspect
import os
import socket
import threading
from pathlib import Path

import pytest
from huggingface_hub import constants

from engine.errors import Cancelled, SwaraError
from engine.hub.downloads import HubModel
from engine.hub.errors import describe_failure

MODEL = HubModel("owner/model", "main", ("config.json", "weights.bin"))


@pytest.fixture(params=["xet", "http"])
def slow_hub(request, model_hub, monkeypatch):
    """Serve a model in about two seconds. Plain HTTP reports every 10 MB, so there it is larger."""
    model_hub.uses_xet = request.param == "xet"
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", not model_hub.uses_xet)
    size = 6_000_000 if model_hub.uses_xet else 42_000_000
    model_hub.files = {"config.json": b"{}", "weights.bin": os.urandom(size)}
    model_hub.chunk_delay_s = 2 * 65_536 / size
    return model_hub


def test_a_download_reports_rising_progress_on_the_callers_thread(slow_hub):
    reports = []
    folder = MODEL.fetch(lambda fraction, message: reports.append((fraction, message, threading.current_thread())))
    assert (folder / "weights.bin").read_bytes() == slow_hub.files["weights.bin"]
    fractions = [fraction for fraction, message, _ in reports if " MB" in message and " of 0 MB" not in message]
    assert fractions == sorted(fractions) and len({x for x in fractions if 0 < x < 1}) >= 2
    assert {thread for *_, thread in reports} == {threading.current_thread()}


def test_a_cancelled_download_ends_leaves_nothing_and_can_be_made_again(slow_hub, capfd):
    def cancel(fraction, message):
        if fraction > 0 and " of 0 MB" not in message:
            raise Cancelled

    with pytest.raises(Cancelled):
        MODEL.fetch(cancel)
    assert slow_hub.num_sent < 0.8 * len(slow_hub.files["weights.bin"])
    assert MODEL.find() is None
    assert not list(Path(constants.HF_HUB_CACHE).rglob("*.incomplete"))
    assert "Traceback" not in capfd.readouterr().err
    slow_hub.chunk_delay_s = 0
    assert (MODEL.fetch() / "weights.bin").read_bytes() == slow_hub.files["weights.bin"]


def test_the_clients_private_way_to_abort_a_xet_transfer_is_still_there():
    """Swara does without it in silence, and a cancelled download would then go on in the background."""
    from huggingface_hub.utils._xet import abort_xet_session

    assert not inspect.signature(abort_xet_session).parameters


@pytest.mark.parametrize(
    ("refusal", "cause"),
    [
        ((401, "RepoNotFound", "Repository not found."), "no such repository.*check the name"),
        ((401, None, "Invalid username or password."), "valid login.*check the name"),
        ((401, "GatedRepo", "Access is restricted."), "gated, so accept its terms"),
        ((404, "RevisionNotFound", "Invalid rev id."), "no such revision"),
        ((404, "EntryNotFound", "Entry not found."), "has no config.json"),
        ((403, None, "Private repository storage limit reached."), "storage on the Hub is full"),
        ((403, None, "You have no rights."), "does not allow it"),
        ((429, None, "Slow down."), "too many requests"),
        ((503, None, "Down."), r"fault of its own \(503\)"),
    ],
)
def test_a_refusal_is_named_by_its_cause_without_the_token(model_hub, refusal, cause, monkeypatch):
    monkeypatch.setattr("huggingface_hub.utils._http.time.sleep", lambda _: None)
    model_hub.refusal = refusal
    with pytest.raises(SwaraError, match=cause) as raised:
        MODEL.fetch()
    assert model_hub.token not in str(raised.value) and "connection" not in str(raised.value)


def test_no_connection_and_offline_mode_are_told_apart(model_hub, monkeypatch):
    monkeypatch.setattr("huggingface_hub.utils._http.time.sleep", lambda _: None)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(SwaraError, match="could not be reached"):
            MODEL.fetch()
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
        with pytest.raises(SwaraError, match="HF_HUB_OFFLINE is set"):
            MODEL.fetch()


def test_a_cache_that_cannot_be_written_is_not_blamed_on_the_network(model_hub, tmp_path, monkeypatch):
    model_hub.files = {"config.json": b"{}"}
    (tmp_path / "a file").touch()
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "a file"))
    with pytest.raises(SwaraError, match=r"a file.* cannot be used"):
        MODEL.fetch()
    assert "disk is full" in describe_failure(OSError(errno.ENOSPC, "It is full"))
