"""No command replaces a file that Swara did not write."""

import dataclasses
import os
import shutil
import zipfile

import pytest

from engine.errors import SwaraError
from engine.jobs.chapter_jobs import remove_chapter
from engine.models.registry import MODELS
from engine.speech.books import audiobook
from engine.speech.chapters.store import list_chapters
from engine.voices import library

SPEAK = ["speak", "--text", "Hi."]


def test_a_recording_or_an_edited_file_stays_and_swaras_own_is_replaced(command, clip, write_wav, tmp_path):
    recording = write_wav(clip["samples"], "mine.wav")
    before = recording.read_bytes()
    (tmp_path / "a.srt").write_text("00:00.000 --> 00:01.000\nGo.")
    (tmp_path / "a.txt").write_text("Go.")
    for start in (SPEAK, ["dub", tmp_path / "a.srt"], ["book", tmp_path / "a.txt"], ["convert", clip["path"]]):
        assert "which Swara did not write" in command(*start, "--out", recording)
    assert "did not write" in command(*SPEAK, "--out", tmp_path / "b.wav", "--subtitles", tmp_path / "a.srt")
    assert recording.read_bytes() == before

    again = [*SPEAK, "--out", tmp_path / "b.wav", "--subtitles", tmp_path / "b.srt"]
    assert command(*again) == command(*again)
    os.link(tmp_path / "b.wav", tmp_path / "link.wav")
    assert "is to be read" in command("convert", tmp_path / "link.wav", "--out", tmp_path / "b.wav")
    with (tmp_path / "b.wav").open("r+b") as file:
        file.seek(-5000, os.SEEK_END)
        file.write(b"edited")
    assert "changed since" in command(*again)


def test_speech_from_before_the_ledger_is_known_by_its_tag(command, workspace, tmp_path):
    command(*SPEAK, "--out", tmp_path / "a.mp3")
    shutil.rmtree(workspace / "written-1")
    assert command(*SPEAK, "--out", tmp_path / "a.mp3")["path"] == str(tmp_path / "a.mp3")


def test_a_batch_replaces_only_its_own_files(command, clip, write_wav, tmp_path):
    recording = write_wav(clip["samples"], "rec/take1.wav")
    before = recording.read_bytes()
    table = tmp_path / "rec/metadata.csv"
    table.write_text("file,text\ntake1.wav,Hello.")
    batch = ["speak", "--batch", table, "--out", tmp_path / "rec"]
    assert "did not write" in command(*batch) and recording.read_bytes() == before
    assert "is to be read" in command(*batch, "--reference", recording, "--consent", "--reference_text", clip["text"])
    assert "is to be read" in command(
        "speak", "--text", "Hi", "--out", recording, "--reference", recording, "--consent"
    )

    for text in ("Hello.", "Goodbye."):
        table.write_text(f"file,text\ntake2.wav,{text}")
        assert command(*batch)["num_kept"] == 0
    (tmp_path / "other.csv").write_text("file,text\ntake2.wav,Other words.")
    assert "this batch did not write" in command("speak", "--batch", tmp_path / "other.csv", "--out", tmp_path / "rec")


def test_a_books_stale_files_go_and_no_others(command, tmp_path):
    book = tmp_path / "a.md"
    book.write_text("# Rain\nWet.\n# Sun\nDry.")
    command("book", book, "--out", tmp_path / "out")
    (tmp_path / "out/09 Mine.mp3").write_bytes(b"mine")
    book.write_text("# Prologue\nSoon.\n" + book.read_text())
    for flags in ([], ["--chapters", "1"]):
        command("book", book, "--out", tmp_path / "out", *flags)
        names = sorted(path.stem for path in (tmp_path / "out").iterdir())
        assert names == ["01 Prologue", "02 Rain", "03 Sun", "09 Mine"]


def test_a_book_cannot_be_deleted_while_its_file_is_written(command, tmp_path, monkeypatch):
    def write_and_delete(chapter, *rest):
        with pytest.raises(SwaraError, match=r"is writing a\.m4b"):
            remove_chapter(chapter.folder.name)
        return write(chapter, *rest)

    write = audiobook.write_one_file
    monkeypatch.setattr(audiobook, "write_one_file", write_and_delete)
    (tmp_path / "a.txt").write_text("Go.")
    assert command("book", tmp_path / "a.txt", "--out", tmp_path / "a.m4b")["duration_s"] > 0
    remove_chapter("a")
    assert list_chapters() == []


def test_an_export_replaces_no_file_of_the_users(command, cloned, one_speaker, tmp_path):
    library.save_voice(dataclasses.replace(cloned, name="me"))
    (tmp_path / "me.safetensors").write_bytes(b"a model")
    assert "did not write" in command("voices", "export", "me", "--out", tmp_path)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("thesis.txt", "Years of work.")
    command("dataset", "check", one_speaker)
    assert "did not write" in command("dataset", "export", one_speaker.name, "--out", tmp_path / "a.zip")


def test_a_voice_that_holds_its_recording_is_not_exported_without_it(command, cloned, tmp_path, monkeypatch):
    assert {name for name, model in MODELS.items() if not model.voice_is_recording} == {"kokoro"}
    monkeypatch.setitem(MODELS, "kokoro", dataclasses.replace(MODELS["kokoro"], voice_is_recording=True))
    library.save_voice(dataclasses.replace(cloned, name="me"))
    assert "could be rebuilt" in command("voices", "export", "me", "--out", tmp_path)
    assert not (tmp_path / "me.safetensors").exists()
    assert command("voices", "export", "me", "--out", tmp_path, "--with_reference")["name"] == "me"
