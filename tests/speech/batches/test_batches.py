import pytest

from engine.audio.io.decode import decode
from engine.errors import Cancelled, SwaraError
from engine.models.kokoro.model import KokoroModel
from engine.speech.batches.table import read_table


@pytest.mark.parametrize(
    "text",
    [
        'text,voice,file\n"Hi, you.",,a.mp3\nBye.,me,',
        "sep=;\nMy lines;;\n\nFile name;Speaker;TEXT;Notes\na.mp3;;Hi, you.;x\n;;;\n;me;Bye.;",
        "id\ttext\tvoice\tfile\n1\t Hi, you. \t\ta.mp3\nid\ttext\tvoice\tfile\n2\tBye.\tme",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    rows, bad_rows = read_table(text, "a.csv")
    assert [(row.text, row.voice, row.file_name) for row in rows] == [("Hi, you.", "", "a.mp3"), ("Bye.", "me", "0002")]
    assert not bad_rows


def test_bad_rows_are_named_by_line_and_the_rest_are_kept():
    rows, bad_rows = read_table("text,file\nA,a\n,b\nC,../c\nD,A.wav\nE,e,f\nF,CON\nG,g.ogg\nH,h", "a.csv")
    assert [row.text for row in rows] == ["A", "H"] and [row.line for row in bad_rows] == [3, 4, 5, 6, 7, 8]
    for text, message in [("Hello.\nBye.", "no header"), ("text\n", "no rows"), ('text\n"A\nB\nC', "never closed")]:
        with pytest.raises(SwaraError, match=message):
            read_table(text, "a.csv")


@pytest.mark.slow
def test_a_batch_resumes_and_makes_again_only_what_changed(command, tmp_path, monkeypatch, hear):
    said = []
    render = KokoroModel.render

    def stop_once(model, chunks, *rest):
        said.append(chunks[0].written)
        if len(said) == 2:
            raise Cancelled
        return render(model, chunks, *rest)

    monkeypatch.setattr(KokoroModel, "render", stop_once)
    table = tmp_path / "a.csv"
    table.write_text("text,voice,file\nOne.,,first.mp3\nGood night.,,\nThree.,nobody,\n", encoding="utf-8-sig")
    flags = ["speak", "--batch", table, "--out", tmp_path / "out"]
    assert "Cancelled" in command(*flags) and (tmp_path / "out/first.mp3").exists()
    (rejected,) = command(*flags)["rejected"]
    assert rejected["line"] == 4 and "nobody" in rejected["reason"]
    table.write_text(table.read_text("utf-8").replace("nobody", "british-male"), encoding="utf-8")
    assert command(*flags)["num_kept"] == 2 and said == ["One.", "Good night.", "Good night.", "Three."]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["0002.wav", "0003.wav", "first.mp3"]
    assert hear(decode(tmp_path / "out/0002.wav").samples) == "good night"
