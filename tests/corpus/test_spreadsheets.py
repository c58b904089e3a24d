"""Lists that have been through a spreadsheet, or are about to be, and zips from other countries' computers."""

import csv
import io
import shutil
import zipfile

import pytest

from engine.corpus import edits
from engine.corpus.exporting import export_metadata
from engine.corpus.importing.sources import open_dataset
from engine.corpus.queries import kept_clips
from engine.corpus.readers.archives import unpack_zip
from engine.runtime.progress import ignore_progress

ROWS = ["00.flac|Not now|slt", '01.flac|Well, "maybe", Tom|slt', "02.flac|Café; then tea|slt", "03.flac|Yes|slt"]


def read(folder):
    clips = kept_clips(open_dataset(str(folder), measure=False))
    return [f"{clip['audio_file']}|{clip['text']}|{clip['speaker']}" for clip in clips]


@pytest.fixture
def folder(one_speaker, workspace, tmp_path):
    return shutil.copytree(one_speaker, tmp_path / "data")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "windows-1252"])
@pytest.mark.parametrize("separator", [",", ";"])
@pytest.mark.parametrize("header", [["audio_file|text|speaker"], []])
def test_a_list_of_bars_that_a_spreadsheet_saved_reads_as_before(folder, header, separator, encoding):
    rows = [line.split(separator) for line in header + ROWS]
    width = max(map(len, rows))
    with (folder / "metadata.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows(row + [""] * (width - len(row)) for row in rows)
    assert read(folder) == ROWS


def test_texts_that_end_in_commas_keep_them(folder):
    (folder / "metadata.csv").write_text("audio_file|speaker|text\n00.flac|slt|Well,\n01.flac|slt|So,\n")
    assert read(folder) == ["00.flac|Well,|slt", "01.flac|So,|slt"]


def test_an_export_holds_no_formula_is_marked_as_unicode_and_reads_back(folder):
    dataset = open_dataset(str(folder))
    texts = ["=Not so,=1+1, Tom", 'Go;@home,"=now"', "नमस्ते, दोस्त"]
    for number, text in enumerate(texts, start=1):
        edits.edit_clip(dataset, number, text, "ravi")
    with dataset.index() as index:
        index.execute("UPDATE clips SET flags = 0")
    copy = shutil.copytree(folder, folder.with_name("copy"))
    export_metadata(dataset, copy / "metadata.csv")
    data = (copy / "metadata.csv").read_bytes()
    assert data.startswith(b"\xef\xbb\xbf")
    for separator in ",;|":
        cells = [cell for row in csv.reader(io.StringIO(data.decode()), delimiter=separator) for cell in row]
        assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]
    assert [row.split("|")[1] for row in read(copy)[:3]] == texts


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        (["안녕하세요.wav", "물.wav", "집 2.wav"], "cp949"),
        (["물.wav", "집.wav"], "cp949"),
        (["école.wav", "Größe.wav", "niño.wav"], "cp437"),
        (["आम.wav", "घर.wav"], "utf-8"),
    ],
)
def test_names_in_a_zip_that_does_not_say_their_encoding(tmp_path, names, encoding):
    stored = [name.encode(encoding) for name in names]
    stand_ins = [chr(ord("q") + number).encode() * len(name) for number, name in enumerate(stored)]
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for stand_in in stand_ins:
            archive.writestr(stand_in.decode(), b"")
    data = (tmp_path / "a.zip").read_bytes()
    for stand_in, name in zip(stand_ins, stored, strict=True):
        data = data.replace(stand_in, name)
    (tmp_path / "a.zip").write_bytes(data)
    unpack_zip(tmp_path / "a.zip", tmp_path / "out", ignore_progress)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == sorted(names)
