import json

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest

from engine.cli.main import main
from engine.codecs.options import TokenOptions
from engine.codecs.tokenizing import tokenize
from engine.errors import Cancelled, SwaraError
from engine.runtime.progress import ignore_progress
from engine.runtime.ranks import Ranks


@pytest.fixture
def shards(rows, write_wav, tmp_path):
    """Two Parquet shards: nine clips of a woman and three of a man, and one each that is short, long and broken."""
    records = [(row["path"].read_bytes(), row["text"], "she") for row in rows("en_single")[:9]]
    records += [(row["path"].read_bytes(), row["text"], "he") for row in rows("en_single_male")[:3]]
    records += [(write_wav(np.zeros(n * 12_000)).read_bytes(), "Hm.", "he") for n in (1, 70)] + [(b"no", "No.", "he")]
    (folder := tmp_path / "shards [1]").mkdir()
    for number in (0, 1):
        table = [{"audio": {"bytes": a, "path": "x"}, "text": b, "speaker_id": c} for a, b, c in records[number::2]]
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(table), folder / f"{number}.parquet")
    return str(folder)


@pytest.fixture
def run(tiny_codec, workspace):
    def start(given, out, progress=ignore_progress, **choices):
        options = TokenOptions(model=str(tiny_codec("encodec")), **{"batch_size": 1, **choices})
        return tokenize(given, out, options, Ranks.alone(), progress)

    return start


def contents(out):
    manifest = json.loads((out / "manifest.json").read_text(encoding="utf-8"))
    assert len(list(out.rglob("*.npy"))) >= len(manifest) == len({clip["token_path"] for clip in manifest})
    return [clip | {"tokens": np.load(out / clip["token_path"]).tolist()} for clip in manifest]


def test_a_stream_is_filtered_counted_and_resumed(run, shards, tmp_path):
    outcome = run(shards, tmp_path / "whole")
    assert outcome.skipped == {"too short": 1, "too long": 1, "unreadable": 1} and outcome.audio_s_per_s > 0
    whole = contents(tmp_path / "whole")
    assert len(whole) == 12 and all(np.shape(clip["tokens"]) == (8, clip["n_tokens"]) for clip in whole)
    assert {(clip["speaker_id"], clip["speaker_id_num"], clip["n_rvq"], clip["language"]) for clip in whole} == {
        ("she", 0, 8, "en"),
        ("he", 1, 8, "en"),
    }

    def stop_midway(_, message):
        if message.startswith("Tokenising") and " 0 clips" not in message:
            raise Cancelled

    with pytest.raises(Cancelled):
        run(shards, out := tmp_path / "stopped", stop_midway)
    early = {path: path.stat().st_mtime_ns for path in out.rglob("*.npy")}
    run(shards, out)
    assert contents(out) == whole and 0 < len(early) < 12
    assert early == {path: path.stat().st_mtime_ns for path in early}

    hours = [speaker["hours"] for speaker in json.loads((out / "speakers.json").read_text())]
    assert run(shards, out, min_speaker_hours=sum(hours) / 2).skipped["speaker has too little"] == 3
    assert run(shards, tmp_path / "few", max_samples=5).num_clips == 5
    with pytest.raises(SwaraError, match="min_duration_s"):
        run(shards, out, min_duration_s=2.0)


@pytest.mark.slow
def test_two_ranks_write_what_one_does(torchrun, tiny_codec, one_speaker, tmp_path):
    flags = ["--data_dir", str(one_speaker), "--model", str(tiny_codec("encodec")), "--batch_size", "1"]
    assert main(["tokenize", *flags, "--out", str(tmp_path / "one")]) == 0
    done = torchrun("-m", "engine", "tokenize", *flags, "--out", tmp_path / "two")
    assert done.returncode == 0, done.stderr
    assert contents(tmp_path / "two") == contents(tmp_path / "one") and len(contents(tmp_path / "one")) == 8
