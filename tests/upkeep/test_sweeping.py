"""What a killed process leaves behind goes, and nothing else does."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from engine.errors import SwaraError
from engine.storage.atomic import replacing
from engine.storage.bin import list_bin, put_in_bin
from engine.storage.holds import check_not_held
from engine.upkeep.sweeping import sweep

ROOT = Path(__file__).parents[2]
HOLDER = """
import sys
from pathlib import Path
from engine.storage.holds import holding

with holding(Path(sys.argv[1]), "an export"):
    print(flush=True)
    sys.stdin.read()
"""
WRITER = """
import sys
from pathlib import Path
from engine.storage.atomic import replacing
from engine.storage.files import temporary_folder

with temporary_folder() as folder, replacing(Path(sys.argv[1])) as partial:
    (folder / "reference.wav").write_bytes(b"a voice")
    print(folder, partial, sep="\\n", flush=True)
    sys.stdin.read()
"""


def make_old(path, days):
    for each in (path, *path.rglob("*")):
        os.utime(each, (time.time() - days * 86_400,) * 2)


def test_the_next_command_sweeps_what_a_killed_process_had_but_not_a_live_ones(workspace, tmp_path, command):
    arguments = [sys.executable, "-c", WRITER, tmp_path / "out" / "speech.wav"]
    with subprocess.Popen(arguments, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as writer:
        temporary = [Path(writer.stdout.readline().strip()) for _ in range(2)]
        command("bin", "list")
        assert all(path.exists() for path in temporary)
        writer.kill()
    with replacing(tmp_path / "out" / "other.wav") as live:
        command("bin", "list")
        assert [path.exists() for path in (*temporary, live)] == [False, False, True]
    left = {path.relative_to(workspace).as_posix() for path in workspace.rglob("*") if path.is_file()}
    assert left == {"clock.json", "written-1/began", "written-1/checksums.txt"}


def test_a_killed_process_holds_nothing_and_its_hold_is_swept(workspace):
    folder = workspace / "chapters" / "Mine"
    arguments = [sys.executable, "-c", HOLDER, folder]
    with subprocess.Popen(arguments, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(SwaraError, match="Mine is in use by an export"):
            check_not_held(folder)
        holder.kill()
    sweep()
    assert not any((workspace / "holds").iterdir())
    check_not_held(folder)


def test_a_note_that_was_cut_short_deletes_nothing(workspace, tmp_path):
    (tmp_path / "mine").mkdir()
    (workspace / "leftovers").mkdir(parents=True)
    (workspace / "leftovers" / "0123456789ab.path").write_bytes(os.fsencode(tmp_path / "mine"))
    sweep()
    assert (tmp_path / "mine").is_dir() and not list((workspace / "leftovers").iterdir())


@pytest.mark.parametrize(
    ("name", "kept_days", "gone_days"),
    [("chapters/.0123456789abcdef", 6, 8), ("runs/a/checkpoints/.0a1b.partial", 0.5, 2)],
)
def test_old_hidden_chapters_and_partial_files_go(workspace, name, kept_days, gone_days):
    path = workspace / name
    (path / "takes").mkdir(parents=True)
    (workspace / "chapters" / "Mine").mkdir(parents=True, exist_ok=True)
    sweep()  # It notes the time.
    for days, is_kept in ((kept_days, True), (gone_days, False)):
        make_old(workspace, days)
        sweep()
        assert path.exists() == is_kept and (workspace / "chapters" / "Mine").exists()


def test_the_bin_outlasts_a_clock_that_is_ahead_for_a_while(workspace, monkeypatch):
    def is_kept_after_a_command(hours_ahead):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: now + 3600 * hours_ahead)
            sweep()
        return bool(list_bin())

    now = time.time()
    (workspace / "voices").mkdir(parents=True)
    (workspace / "voices/a").touch()
    put_in_bin("voice", workspace / "voices/a")
    assert all(map(is_kept_after_a_command, [8 * 24, 8 * 24 + 0.1, 0, 8 * 24 + 2]))
    assert not is_kept_after_a_command(8 * 24 + 4)
