"""Corpora as they are published."""

import json
import shutil
import zipfile

import pyarrow
import pyarrow.parquet
import pytest

from engine.corpus.importing.sources import open_dataset
from engine.corpus.layouts.registry import read_dataset
from engine.corpus.queries import kept_clips

A = "Good morning, all."
B = 'She said "no".'


def manifest(name, text, speaker):
    return json.dumps({"audio_filepath": f"/data/{name}", "duration": 1.5, "text": text, "speaker": speaker})


# The files of each layout, and its two clips with their speakers.
CORPORA = {
    "VCTK 0.80": (
        {"VCTK/txt/p225/p225_001.txt": A, "VCTK/txt/p226/p226_001.txt": B, "VCTK/speaker-info.txt": "ID AGE GENDER"},
        {"VCTK/wav48/p225/p225_001.wav": "p225", "VCTK/wav48/p226/p226_001.wav": "p226"},
    ),
    "VCTK 0.92": (
        {"txt/p225/p225_001.txt": A, "txt/s5/s5_001.txt": B, "speaker-info.txt": "p225 23 F English"},
        {"wav48_silence_trimmed/p225/p225_001_mic1.flac": "p225", "wav48_silence_trimmed/s5/s5_001_mic1.flac": "s5"},
    ),
    "LibriTTS": (
        {
            "train-clean-100/19/198/19_198_000000_000000.normalized.txt": A,
            "train-clean-100/19/198/19_198_000000_000000.original.txt": "Other words.",
            "train-clean-100/19/198/19_198.trans.tsv": f"19_198_000000_000000\t{A}\t{A}",
            "train-clean-100/26/495/26_495_000000_000000.normalized.txt": B,
        },
        {
            "train-clean-100/19/198/19_198_000000_000000.wav": "19",
            "train-clean-100/26/495/26_495_000000_000000.wav": "26",
        },
    ),
    "Kaldi": (
        {
            "data/train/wav.scp": "u1 audio/a.wav\nu2 /corpora/mine/audio/b.wav",
            "data/train/text": f"u2 {B}\nu1 {A}",
            "data/train/utt2spk": "u1 ann\nu2 bo",
        },
        {"audio/a.wav": "ann", "audio/b.wav": "bo"},
    ),
    "ARCTIC": (
        {"cmu_us_slt_arctic/etc/txt.done.data": f'( a1 "{A}" )\n( a2 "She said \\"no\\"." )'},
        {"cmu_us_slt_arctic/wav/a1.wav": "slt", "cmu_us_slt_arctic/wav/a2.wav": "slt"},
    ),
    "IndicTTS": (
        {"female/txt.done.data": f'( a1 " {A} " )\n(a2 "{B}")'},
        {"female/wav/a1.wav": "female", "female/wav/a2.wav": "female"},
    ),
    "NeMo": (
        {"train_manifest.json": manifest("wavs/a.wav", A, 0), "val_manifest.json": manifest("wavs/b.wav", B, 1)},
        {"wavs/a.wav": "0", "wavs/b.wav": "1"},
    ),
    "GPT-SoVITS": (
        {"output/asr_opt/cut.list": f"output/cut/a.wav|ann|EN|{A}\noutput\\cut\\b.wav|bo|EN|{B}"},
        {"output/cut/a.wav": "ann", "output/cut/b.wav": "bo"},
    ),
    "Mimic Recording Studio": (
        {"audio_files/5f3a/5f3a-metadata.txt": f"a.wav|{A}|18\nb.wav|{B}|14"},
        {"audio_files/5f3a/a.wav": "5f3a", "audio_files/5f3a/b.wav": "5f3a"},
    ),
    "Mimic's list, from a spreadsheet": (
        {"me-metadata.txt": f"a.wav\t{A}\t20\nb.wav\t{B}\t20"},
        {"a.wav": "me", "b.wav": "me"},
    ),
    "Mimic's list, renamed": (
        {"metadata.csv": f"a.wav|{A}|18\nb.wav|{B}|14"},
        {"a.wav": "unnamed", "b.wav": "unnamed"},
    ),
}


@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r", "utf-16")])
@pytest.mark.parametrize("name", CORPORA)
def test_a_corpus_opens_from_its_root(read, name, newline, encoding):
    files, speakers = CORPORA[name]
    saved = {path: text.replace("\n", newline).encode(encoding) for path, text in files.items()}
    rows = [(clip, text, speaker, "en") for (clip, speaker), text in zip(speakers.items(), (A, B), strict=True)]
    assert read(saved, speakers) == (rows, [])


@pytest.mark.parametrize(("name", "given"), [("Kaldi", "data/train"), ("GPT-SoVITS", "output/asr_opt/cut.list")])
def test_a_list_finds_its_audio_from_its_own_folder(read, tmp_path, name, given):
    read(*CORPORA[name])
    assert next(read_dataset(tmp_path / "मेरा data" / given)).text == A


def test_a_second_microphone_is_listed_and_a_command_is_never_run(read, tmp_path):
    rows, left_out = read({"txt/p1/p1_1.txt": A}, ["wav48/p1/p1_1_mic1.flac", "wav48/p1/p1_1_mic2.flac"])
    assert len(rows) == 1 and "second microphone" in left_out[0][1]
    rows, left_out = read({"wav.scp": f"u1 touch {tmp_path}/ran |\nu2 wavs/a.wav", "text": f"u1 {A}\nu2 {B}"})
    assert len(rows) == 1 and "never runs" in left_out[0][1] and not (tmp_path / "ran").exists()


def test_files_that_look_like_transcripts_are_named(read, tmp_path):
    read({"notes/prompts.xlsx": "x", "all the words.txt": f"1 {A}", "README.txt": "Hello."})
    named = [row.source for row in read_dataset(tmp_path / "मेरा data") if "looks like transcripts" in str(row[-1])]
    assert named == ["all the words.txt", "notes/prompts.xlsx"]


def test_a_quoted_cell_may_start_with_a_quotation_mark_and_hold_a_line_break(read):
    rows, left_out = read({"metadata.csv": 'audio_file,text,speaker\na.wav,"""Hi,\n"" he said",ann'})
    assert (rows, left_out) == ([("wavs/a.wav", '"Hi, " he said', "ann", "en")], [])


@pytest.mark.parametrize("given", ["hub", "hub/data/train-0.parquet", "a.zip"])
def test_parquet_files_on_disk_are_read_and_left_as_they_are(clip, workspace, tmp_path, given):
    shard = tmp_path / "hub/data/train-0.parquet"
    shard.parent.mkdir(parents=True)
    record = {"audio": {"bytes": clip["path"].read_bytes(), "path": "a.flac"}, "sentence": A, "speaker_id": 7}
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([record]), shard)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(shard, shard.name)
    dataset = open_dataset(str(tmp_path / given))
    assert [(row["text"], row["speaker"], row["duration_s"] > 1) for row in kept_clips(dataset)] == [(A, "7", True)]
    assert list(shard.parent.iterdir()) == [shard]
    moved = shutil.move(tmp_path / given, tmp_path / f"moved{(tmp_path / given).suffix}")
    assert open_dataset(str(moved)).name == dataset.name
