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
    assert [row.reason for row in bad_rows] == ['"My lines;;" is above the header.'] * ("sep=" in text)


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


@pytest.mark.parametrize("padding", ["", ","])
def test_rows_that_are_like_a_header_or_hold_commas_are_spoken_as_typed(padding):
    texts = ["apple", "line", "sentence", "Input", "text", "It costs 1,000 rupees.", "One,two, three."]
    rows, bad_rows = read_table(f"{padding}\n".join(["text", *texts]), "a.csv")
    assert [row.text for row in rows] == texts and not bad_rows


@pytest.mark.parametrize("separator", ",;\t|")
def test_a_column_of_line_numbers_is_never_the_text(separator):
    rows, _ = read_table("Line,Speaker,Dialogue\n1,me,Come in.\n2,,Sit down.".replace(",", separator), "a.csv")
    assert [(row.text, row.voice) for row in rows] == [("Come in.", "me"), ("Sit down.", "")]
    with pytest.raises(SwaraError, match='Is "English" to be spoken'):
        read_table("Line,English\n1,Come in.\n2,Sit down.".replace(",", separator), "a.csv")
