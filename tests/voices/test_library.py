import dataclasses
import json
import os

import numpy as np
import pytest
import safetensors.numpy

import engine
from engine.errors import SwaraError
from engine.models.voice import read_voice, write_voice
from engine.voices import library


@pytest.fixture
def saved(workspace, cloned):
    return library.save_voice(dataclasses.replace(cloned, name="मीरा 1"))


def test_a_saved_voice_is_one_small_file_that_records_consent_and_speaks_the_same(saved, cloned):
    voice = library.load_voice("मीरा 1")
    assert [path.name for path in saved.parent.iterdir()] == ["मीरा 1.safetensors"]
    assert saved.stat().st_size < 2e6
    assert voice.consent == cloned.consent and voice.reference.transcript == cloned.reference.transcript
    np.testing.assert_array_equal(engine.speak("Hello.", voice).samples, engine.speak("Hello.", cloned).samples)


def test_a_name_that_is_taken_is_never_overwritten(saved, cloned):
    other = library.save_voice(dataclasses.replace(cloned, name="Other"))
    with pytest.raises(SwaraError, match="already"):
        library.save_voice(dataclasses.replace(cloned, name="OTHER"))
    with pytest.raises(SwaraError, match="already"):
        library.rename_voice("मीरा 1", "other")
    assert saved.exists() and other.exists()


def test_rename_and_delete(saved):
    library.rename_voice("मीरा 1", "Meera")
    assert library.load_voice("meera").name == "Meera"
    library.delete_voice("Meera")
    assert {entry.origin for entry in library.list_voices()} <= {"starting", "stock"}
    with pytest.raises(SwaraError, match="built-in"):
        library.delete_voice("hindi-male")


def test_export_leaves_the_recording_out_unless_asked_and_import_finds_a_free_name(saved, tmp_path):
    assert read_voice(library.export_voice("मीरा 1", tmp_path, with_reference=True)).reference is not None
    exported = library.export_voice("मीरा 1", tmp_path)
    assert read_voice(exported).reference is None
    assert library.load_voice(library.import_voice(exported)).name == "मीरा 1 2"


def test_an_imported_name_cannot_leave_the_library(workspace, cloned, tmp_path):
    write_voice(dataclasses.replace(cloned, name="../../x"), tmp_path / "a")
    assert library.import_voice(tmp_path / "a") == "Imported voice"


def test_a_newer_format_is_refused_by_name(tmp_path):
    safetensors.numpy.save_file({}, tmp_path / "a", {"swara_voice": json.dumps({"format_version": 99})})
    with pytest.raises(SwaraError, match="format version 99"):
        read_voice(tmp_path / "a")


@pytest.mark.parametrize("damage", ["cut", "shape", "nan", "pitch"])
def test_a_damaged_voice_is_not_imported(workspace, cloned, tmp_path, damage):
    changes = {
        "shape": {"filter.weights": np.zeros((3, 3), np.float32)},
        "nan": {"styles": np.full((510, 256), np.nan, np.float32)},
        "pitch": {"pitch_hz": np.float32(-1)},
    }
    path = tmp_path / "a"
    write_voice(dataclasses.replace(cloned, fitted={**cloned.fitted, **changes.get(damage, {})}), path)
    if damage == "cut":
        path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(SwaraError, match="damaged"):
        library.import_voice(path)
    assert not (workspace / "voices").exists()


def test_stock_voices_are_offered_from_a_folder(shared, workspace, monkeypatch, hear):
    monkeypatch.setenv("SWARA_STOCK_VOICES", str(shared / "stock-voices"))
    assert library.VoiceEntry("bm_george", "stock") in library.list_voices()
    assert hear(engine.speak("Good morning.", "bm_george").samples) == "good morning"


def test_listing_voices_looks_at_each_file_only_a_few_times(command, cloned, monkeypatch):
    path = library.save_voice(dataclasses.replace(cloned, name="v", reference=None))
    for number in range(50):
        os.link(path, path.with_stem(f"v{number}"))
    looked_at = []
    monkeypatch.setattr(library, "_stamp", looked_at.append)
    assert sum(voice["origin"] == "saved" for voice in command("voices", "list")) == 51 and len(looked_at) < 4 * 51
