import hashlib
import io
import json
import shutil
import struct
import threading
import zipfile
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pyarrow
import pyarrow.parquet
import pytest
from huggingface_hub import constants

from engine.cli.main import main
from engine.corpus.dataset import list_datasets
from engine.corpus.importing.sources import keep_uploads, open_dataset, refresh
from engine.corpus.queries import kept_clips, left_out
from engine.corpus.readers import archives
from engine.errors import SwaraError
from engine.runtime.progress import ignore_progress
from tests.hub_stand_in import TOKEN


def make_zip(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return str(path)


def test_an_uploaded_zip_of_a_folder_outlives_the_upload(corpus, workspace, tmp_path):
    upload = tmp_path / shutil.make_archive(tmp_path / "मेरा data", "zip", tmp_path, "corpus")
    dataset = keep_uploads([upload], "files")
    upload.unlink()
    refresh(dataset)
    assert dataset.name == "मेरा data" and len(list(kept_clips(dataset))) == 12
    assert open_dataset(str(dataset.own_files)) == dataset


class LegacyName(zipfile.ZipInfo):
    """A member whose name is stored as the given bytes, with the UTF-8 flag unset."""

    def __init__(self, stored, unicode_path=None, checksum=None):
        super().__init__(stored.decode("cp437"))
        if unicode_path:
            field = struct.pack("<BL", 1, checksum or zlib.crc32(stored)) + unicode_path.encode()
            self.extra = struct.pack("<HHB", 0x5455, 1, 0) + struct.pack("<HH", 0x7075, len(field)) + field

    def _encodeFilenameFlags(self):
        return self.filename.encode("cp437"), self.flag_bits & ~0x800


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_zip_keeps_its_hindi_names_however_they_were_stored(tmp_path):
    members = {
        "एक.wav": LegacyName(b"??.wav", "एक.wav"),
        "दो.wav": LegacyName(b"??.wav", "दो.wav"),
        "तीन.wav": LegacyName("तीन.wav".encode()),
        "चार.wav": "चार.wav",
        "café.wav": LegacyName("café.wav".encode("cp437")),
        "renamed.wav": LegacyName(b"renamed.wav", "पुराना.wav", checksum=1),
    }
    make_zip(tmp_path / "a.zip", {member: name for name, member in members.items()})
    archives.unpack_zip(tmp_path / "a.zip", tmp_path / "out", ignore_progress)
    unpacked = {path.name: path.read_text(encoding="utf-8") for path in (tmp_path / "out").iterdir()}
    assert unpacked == {name: name for name in members}


def test_a_unicode_path_cannot_lead_outside_the_dataset(workspace, tmp_path):
    with pytest.raises(SwaraError, match="outside the dataset"):
        open_dataset(make_zip(tmp_path / "a.zip", {LegacyName(b"a.wav", "../out.wav"): "x"}))


def test_loose_files_with_a_text_beside_each(corpus, workspace):
    (corpus / "04.txt").write_text("Nobody has seen my keys.")
    dataset = keep_uploads([corpus / "04.flac", corpus / "04.txt"], "files")
    refresh(dataset)
    assert [clip["text"] for clip in kept_clips(dataset)] == ["Nobody has seen my keys."]


@pytest.mark.parametrize("name", ["../out.wav", "a/../../../out.wav", "..\\out.wav", "{tmp}/out.wav", "C:/out.wav"])
def test_a_zip_cannot_write_outside_its_dataset(workspace, tmp_path, name):
    with pytest.raises(SwaraError, match="outside the dataset"):
        open_dataset(make_zip(tmp_path / "a.zip", {"a.wav": "x", name.format(tmp=tmp_path): "x"}))
    assert not list(tmp_path.rglob("*.wav")) and list_datasets() == []


def test_a_zip_cannot_unpack_past_the_limit(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 10**6)
    with pytest.raises(SwaraError, match="would unpack to"):
        open_dataset(make_zip(tmp_path / "a.zip", {"a.wav": bytes(2 * 10**6)}))
    assert not list(tmp_path.rglob("*.wav"))


def test_the_rows_of_a_zip_cannot_point_at_other_files(corpus, workspace, tmp_path):
    table = f"audio_file|text\n{corpus / '00.flac'}|Not yours\n../../../../corpus/01.flac|Nor this\n"
    dataset = open_dataset(make_zip(tmp_path / "a.zip", {"metadata.csv": table}))
    assert list(kept_clips(dataset)) == [] and len(list(left_out(dataset))) == 2


def test_a_path_with_nothing_in_it_leaves_no_dataset_behind(workspace, tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(SwaraError, match="No clips were found"):
        open_dataset(str(tmp_path / "empty"))
    with pytest.raises(SwaraError, match="does not exist"):
        open_dataset(str(tmp_path / "gone"))
    assert list_datasets() == []


@pytest.fixture
def dataset_hub(monkeypatch):
    """Start a loopback stand-in for the Hub, which serves `files` as the dataset `owner/speech`."""
    files = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = unquote(urlsplit(self.path).path)
            body = None
            if path.startswith("/api/datasets/owner/speech/tree/"):
                tree = [{"type": "file", "path": name, "size": len(data), "oid": "0"} for name, data in files.items()]
                body = json.dumps(tree).encode()
            elif path.startswith("/datasets/owner/speech/resolve/"):
                body = files[path.split("/", 6)[6]]
            self.send_response(404 if body is None else 200)
            if body is None:
                self.send_header("X-Error-Code", "RepoNotFound")
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", f'"{hashlib.sha256(body or b"").hexdigest()}"')
            self.send_header("Content-Length", str(len(body or b"")))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body or b"")

        do_HEAD = do_GET

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    yield files
    server.shutdown()
    server.server_close()


def test_a_hub_dataset_of_parquet_and_audiofolder_through_the_real_client(dataset_hub, corpus, workspace, capsys):
    files = dataset_hub
    sound = {"bytes": (corpus / "04.flac").read_bytes(), "path": "../04.flac"}
    shard = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table({"audio": [sound], "sentence": ["In a shard"], "speaker_id": [7]}), shard)
    files["data/train-00000.parquet"] = shard.getvalue()
    files["test/metadata.csv"] = b"file_name,transcription\na.flac,In a folder\n"
    files["test/a.flac"] = (corpus / "05.flac").read_bytes()

    assert main(["dataset", "check", "owner/speech", "--json"]) == 0
    clips = json.loads(capsys.readouterr().out)["clips"]
    assert [(clip["text"], clip["speaker"]) for clip in clips] == [("In a shard", "7"), ("In a folder", "unnamed")]

    assert main(["dataset", "check", "owner/nothing"]) == 2
    assert "nor a Hub dataset that could be fetched: the Hub has no such repository" in capsys.readouterr().err
    assert list_datasets() == ["speech"]
