import json
import zipfile

import pytest

from engine.audio.finishing import to_pcm16
from engine.audio.io.decode import decode
from engine.corpus.importing.sources import open_dataset
from engine.corpus.queries import kept_clips, left_out
from engine.errors import SwaraError


def label(path, text):
    return json.dumps({"01_dataset": {"3_src_path": path}, "06_transcription": {"1_text": text}}, ensure_ascii=False)


def test_label_archives_give_headerless_audio_its_text(rows, tmp_path, workspace):
    (folder := tmp_path / "corpus" / "원천" / "C00890").mkdir(parents=True)
    lengths_s = []
    for number, row in enumerate(rows("ko")[:4]):
        recording = decode(row["path"], 16_000)
        (folder / f"U{number}.pcm").write_bytes(to_pcm16(recording.samples).tobytes() + b"\0" * (number % 2))
        lengths_s.append(pytest.approx(recording.duration_s, abs=0.001))
    with zipfile.ZipFile(archive_path := tmp_path / "corpus" / "TL_1.zip", "w") as archive:
        archive.writestr("x/U0.json", label("a/C00890/U0.wav", "(3월)/(삼 월)에 (TV)/(티비) 봤어?"))
        archive.writestr("x/U1.json", label("D:\\a\\C00890\\U1.wav", "안녕").encode("utf-8-sig"))
        archive.writestr("x/U2.json", label("a/C00890/U2.wav", "네").encode("cp949"))
        archive.writestr("x/U3.json", label("a/C00890/U3.wav", "끊긴")[:-9])
        archive.writestr("__MACOSX/x/._U0.json", b"\0\5")
        archive.writestr("x/U4.json.part", "{")
    (tmp_path / "corpus" / "TL_2.zip.part0").write_bytes(b"PK")
    (tmp_path / "corpus" / "TL_3.zip").write_bytes(archive_path.read_bytes()[:200])

    dataset = open_dataset(str(tmp_path / "corpus"))
    clips = list(kept_clips(dataset))
    assert [clip["text"] for clip in clips] == ["삼 월에 티비 봤어?", "안녕", "네", ""]
    assert (clips[0]["speaker"], clips[0]["language"]) == ("C00890", "ko")
    assert [clip["duration_s"] for clip in clips] == lengths_s
    assert [row.source for row in left_out(dataset)] == ["TL_1.zip/x/U3.json", "TL_3.zip"]
    assert not list(workspace.rglob("*.json"))
    with pytest.raises(SwaraError, match="labels and no audio"):
        open_dataset(str(archive_path))
