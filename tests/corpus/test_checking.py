import json
import shutil

import numpy as np
import pytest

from benchmarks.corpus.faults import plant_faults, score
from engine.audio.analysis.measures import at_level
from engine.audio.io.decode import decode
from engine.cli.main import main
from engine.corpus import checking
from engine.corpus.checks.faults import checks_in
from engine.corpus.importing.sources import open_dataset
from engine.corpus.queries import Filter, kept_clips, left_out, read_page
from engine.corpus.summary import summarise, verdict
from engine.errors import Cancelled
from tests.made_speech import write_dataset


def flags_of(dataset):
    return {clip["audio_file"]: [check.name for check in checks_in(clip["flags"])] for clip in kept_clips(dataset)}


def add_rows(corpus, *lines):
    with (corpus / "metadata.csv").open("a", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)


def test_each_fault_raises_its_flag_and_the_worst_come_first(tmp_path, workspace, write_wav, rows):
    clean = [*rows("en_single")[:6], *rows("en_single_male")[6:11], rows("hi")[0]]
    corpus = write_dataset(tmp_path / "corpus", clean)
    real = rows("en_single")[20:32]
    speech = [at_level(decode(row["path"]).samples, -22) for row in real]
    noise = np.random.default_rng(0).standard_normal(len(speech[1]))
    faults = {
        "clipping": ((speech[0] * 12).clip(-1, 1), real[0]["text"]),
        "noise": (speech[1] + 0.025 * noise, real[1]["text"]),
        "quiet": (speech[2] / 40, real[2]["text"]),
        "leading_silence": (np.pad(speech[3], (72_000, 0)), real[3]["text"]),
        "trailing_silence": (np.pad(speech[4], (0, 72_000)), real[4]["text"]),
        "low_bandwidth": (speech[5], real[5]["text"]),
        "speech_rate": (speech[6], real[6]["text"] * 2),
        "unknown_symbols": (speech[7], real[7]["text"] + " 你"),
        "no_transcript": (speech[8], ""),
        "too_short": (speech[9][:20_000], "A"),
        "too_long": (np.resize(speech[10], 24_000 * 31), real[10]["text"] * 9),
        "no_speech": (np.zeros(48_000), "Hello there"),
        "duplicate": (0.5 * decode(corpus / "00.flac").samples, rows("en_single")[0]["text"]),
    }
    for name, (samples, text) in faults.items():
        write_wav(samples, f"corpus/{name}.wav", rate=8_000 if name == "low_bandwidth" else 24_000)
        add_rows(corpus, f"{name}.wav|{text}|slt|en|female")
    dataset = open_dataset(str(corpus))
    flags = flags_of(dataset)
    assert [name for name in faults if name not in flags[f"{name}.wav"]] == []
    assert [flags[f"{number:02}.flac"] for number in range(11)] == [[]] * 11
    assert read_page(dataset, Filter()).clips[0]["audio_file"] in ("no_speech.wav", "too_short.wav")


def test_missing_empty_truncated_and_repeated_rows_are_listed_by_the_command(corpus, workspace, capsys):
    (corpus / "00.flac").unlink()
    (corpus / "01.flac").write_bytes(b"")
    (corpus / "02.flac").write_bytes((corpus / "02.flac").read_bytes()[:20_000])
    (corpus / "03.flac").write_text("not sound")
    add_rows(corpus, "./04.FLAC|Again|asha|en|female")
    assert main(["dataset", "check", str(corpus), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    causes = {2: "not found", 3: "empty", 4: "truncated", 5: "not audio", 14: "already on line 6"}
    assert [row["line"] for row in report["rejected"]] == list(causes)
    assert all(causes[row["line"]] in row["reason"] for row in report["rejected"])
    assert len(report["clips"]) == 8
    assert list(report["clips"][0]) == ["audio_file", "text", "speaker", "language", "duration_s", "flags"]


def test_only_files_that_changed_are_measured_again(dataset, corpus, monkeypatch):
    opened = []
    measure = checking.measure_audio
    monkeypatch.setattr(checking, "measure_audio", lambda path, *rest: opened.append(path.name) or measure(path, *rest))
    shutil.copy(corpus / "01.flac", corpus / "02.flac")
    header, _, *others = (corpus / "metadata.csv").read_text(encoding="utf-8").splitlines()
    (corpus / "metadata.csv").write_text("\n".join([header, *reversed(others)]), encoding="utf-8")
    flags = flags_of(open_dataset(str(corpus)))
    assert opened == ["02.flac"]
    assert len(flags) == 11 and "duplicate" in flags["02.flac"]
    assert read_page(dataset, Filter(search="narrow trail")).total == 0


def test_a_file_that_could_not_be_read_is_tried_again(corpus, workspace, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(checking, "measure_audio", lambda *_: ({"problem": "The drive went away."}, {}))
        assert len(list(left_out(open_dataset(str(corpus))))) == 12
    assert len(flags_of(open_dataset(str(corpus)))) == 12


@pytest.mark.slow
def test_a_check_that_is_cancelled_keeps_its_work(dataset, corpus):
    def cancel(fraction, message):
        if "clip 4 of" in message:
            raise Cancelled

    with pytest.raises(Cancelled):
        checking.compare_with_speech(dataset, cancel)
    assert sum(clip["heard"] is not None for clip in kept_clips(dataset)) == 3


def test_swapped_transcripts_of_like_length_are_found_by_listening(rows, tmp_path, workspace):
    clean = [*rows("en_single")[:4], rows("en_single_male")[6], rows("hi")[0]]
    corpus = write_dataset(tmp_path / "corpus", clean)
    table = [line.split("|") for line in (corpus / "metadata.csv").read_text(encoding="utf-8").splitlines()]
    second_text = table[2][1]
    table[2][1] = table[3][1]
    table[3][1] = second_text
    (corpus / "metadata.csv").write_text("\n".join(map("|".join, table)), encoding="utf-8")
    dataset = open_dataset(str(corpus))
    checking.compare_with_speech(dataset)
    assert [name for name, flags in flags_of(dataset).items() if "mismatch" in flags] == ["01.flac", "02.flac"]


@pytest.mark.slow
def test_loose_clips_are_transcribed_on_request_and_marked(corpus, workspace, tmp_path):
    (tmp_path / "loose").mkdir()
    shutil.copy(corpus / "04.flac", tmp_path / "loose")
    dataset = open_dataset(str(tmp_path / "loose"))
    assert "No clip is fit" in verdict(summarise(dataset))
    checking.transcribe_missing(dataset, "base")
    (clip,) = kept_clips(open_dataset(str(tmp_path / "loose")))
    assert "my keys" in clip["text"] and clip["language"] == "en"
    assert flags_of(dataset) == {"04.flac": ["machine_transcript"]}


def test_totals_and_verdict(dataset):
    summary = summarise(dataset)
    assert summary.total_s == pytest.approx(sum(clip["duration_s"] for clip in kept_clips(dataset)))
    assert set(summary.seconds["gender"]) == {"female", "male", "unknown"}
    assert sum(summary.durations.values()) == summary.num_usable == 12
    assert verdict(summary).startswith("Enough to clone a voice, but not to fine-tune one")
    assert list(left_out(dataset)) == []


def test_planted_faults_are_flagged_and_clean_clips_are_not(shared, workspace, tmp_path):
    planted = plant_faults(shared / "speech" / "en_multi", tmp_path / "faulty", seed=0, num_clips=120)
    found, false_share = score(open_dataset(str(tmp_path / "faulty")), planted)
    # A swap between clips of like length shows only on listening, which is too slow to do here for every clip.
    assert [found[kind] for kind in ("clipped", "silence", "cut", "duplicate")] == [6] * 4 and found["swapped"] >= 2
    assert false_share <= 0.05
