import csv
import io
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engine.corpus.layouts.registry import read_dataset
from engine.corpus.metadata_file import format_row
from engine.corpus.readers.rows import Row, tidy_text
from engine.errors import SwaraError

HEADER = ("audio_file", "text", "speaker", "language")
ROWS = [
    ("wavs/a.wav", 'Well, he said "no"; then he left.', "ana", "en"),
    ("wavs/b.wav", "यह एक वाक्य है।", "ravi", "hi"),
    ("wavs/c.wav", "It costs 1,200 now.", "ana", "en"),
]
CLEAN = "".join("|".join(row) + "\n" for row in [HEADER, *ROWS])


def as_csv(rows, separator, **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **options).writerows(rows)
    return text.getvalue()


SAME_AS_CLEAN = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.encode("utf-16"),
    "spaces": CLEAN.replace("|", " | "),
    "blank rows": CLEAN.replace("\n", "\n\n|||\n"),
    "title": "My recordings, take 2\n\n" + CLEAN,
    "capitals": CLEAN.replace("audio_file|text", "Audio File|Text"),
    "trailing separator": CLEAN.replace("\n", "|\n"),
    "header twice": CLEAN + "|".join(HEADER),
    "no header": CLEAN.partition("\n")[2],
    "all quoted": as_csv([HEADER, *ROWS], ",", quoting=csv.QUOTE_ALL),
    "unquoted commas": CLEAN.replace("|", ","),
    "cell of two lines": as_csv([HEADER, *((a, b.replace(" ", "\n", 2), c, d) for a, b, c, d in ROWS)], ","),
    "another order": as_csv([row[::-1] for row in [HEADER, *ROWS]], "|"),
    "another order, no header": as_csv([(c, a, b, d) for a, b, c, d in ROWS], "|"),
    "extra column": as_csv([(number or "id", *row, "note") for number, row in enumerate([HEADER, *ROWS])], ","),
    **{f"separator {name!r}": as_csv([HEADER, *ROWS], name) for name in ",;\t"},
    **{f"separator {name!r}, no header": as_csv(ROWS, name) for name in ",;\t"},
}


@pytest.mark.parametrize("variant", SAME_AS_CLEAN)
def test_a_file_as_people_save_it_reads_like_the_clean_one(read, variant):
    assert read({"metadata.csv": SAME_AS_CLEAN[variant]}) == (ROWS, [])


@pytest.mark.parametrize(
    "files",
    [
        {"metadata.csv": "audio_file|text\nwavs/a.wav|It’s a café.\n"},
        {"manifest.jsonl": '{"audio": "wavs/a.wav", "text": "It’s a café."}'},
        {"wavs/a.txt": "It’s a café."},
    ],
)
def test_windows_1252_reads(read, files):
    saved = {name: text.encode("cp1252") for name, text in files.items()}
    assert read(saved, ["wavs/a.wav"]) == ([("wavs/a.wav", "It’s a café.", "unnamed", "en")], [])


def test_a_list_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr("engine.corpus.readers.lines.MAX_LIST_BYTES", 100)
    with pytest.raises(SwaraError, match=r"metadata\.csv is larger than"):
        read({"metadata.csv": CLEAN})


@pytest.mark.parametrize("header", ["", "audio_file|text\n"])
def test_an_unclosed_quotation_mark_swallows_no_row(read, header):
    texts = ['"Stop, he said', '"He said ""no"""', '"Go," she said', 'and that was all"', *["Some more words"] * 46]
    lines = "".join(f"{number}.wav|{text}\n" for number, text in enumerate(texts))
    rows, rejected = read({"metadata.csv": header + lines}, [f"{number}.wav" for number in range(50)])
    assert [row[1] for row in rows] == [texts[0], 'He said "no"', *texts[2:]]
    assert rejected == []


@pytest.mark.parametrize("second", ["b", "gone"])
def test_a_quotation_that_closes_on_the_next_row_joins_no_rows(read, second):
    rows, rejected = read({"metadata.csv": f'speaker|id|text\nana|a|"Stop there\nana|{second}|and wait"\n'})
    assert rows[0][1] == '"Stop there' and len(rows) + len(rejected) == 2


def test_columns_that_cannot_be_told_apart_are_an_error(read):
    with pytest.raises(SwaraError, match="not clear which column"):
        read({"metadata.csv": "a.wav|yes|ana\nb.wav|no|ravi\n"})


def test_a_header_with_no_text_column_is_an_error(read):
    with pytest.raises(SwaraError, match=r"no column called text.*words"):
        read({"metadata.csv": "audio_file|words|speaker\nwavs/a.wav|Hello there|ana\n"})


def test_ljspeech_gives_the_normalised_text(read):
    lines = 'a|It was 1850.|It was eighteen fifty.\nb|"Well, no|"Well, no\nc|As it is.|\n'
    rows, rejected = read({"metadata.csv": lines})
    assert [row[:2] for row in rows] == [
        ("wavs/a.wav", "It was eighteen fifty."),
        ("wavs/b.wav", '"Well, no'),
        ("wavs/c.wav", "As it is."),
    ]
    assert rejected == []


@pytest.mark.parametrize(
    ("header", "tail"),
    [("", ""), ("audio_file|text\n", ""), ("", "|ravi|hi"), ("audio_file|text|speaker|language|gender\n", "|ravi|hi|")],
)
def test_a_bar_typed_as_a_danda_stays_in_the_text(read, header, tail):
    texts = ["राम घर गया| सीता बाज़ार गई|", "आज छुट्टी है|", "यह वाक्य सीधा है"]
    lines = "".join(f"{name}.wav|{text}{tail}\n" for name, text in zip("abc", texts, strict=True))
    rows, rejected = read({"metadata.csv": header + lines})
    speaker = "ravi" if tail else "unnamed"
    assert [row[1:] for row in rows] == [(tidy_text(text.replace("|", "।")), speaker, "hi") for text in texts]
    assert rejected == []


def test_each_bad_row_is_listed_with_its_line_and_cause(read):
    bad = b"wavs/gone.wav|Hello|ana|en\nempty.wav|Hello|ana|en\n"
    bad += b"d.wav|a|b c|ana|en\nd.wav|caf\xe9|ana|en\nd.wav|Hi|ana|?\n"
    rows, rejected = read({"metadata.csv": CLEAN.encode() + b"\n" + bad, "empty.wav": b"", "d.wav": b"sound"})
    assert rows == ROWS
    assert [line for line, _ in rejected] == [6, 7, 8, 9, 10]
    for (_, reason), cause in zip(
        rejected, ["not found", "empty", "5 columns", "UTF-8", "not a language"], strict=True
    ):
        assert cause in reason


@pytest.mark.parametrize(
    "written",
    [r"wavs\clip 01.WAV", "./WAVS/Clip 01.wav", "clip 01", r"C:\old\wavs\clip 01.wav", "मेरा data/wavs/clip 01.wav"],
)
def test_paths_are_resolved_however_they_were_typed(read, written):
    rows, _ = read({"metadata.csv": f"audio_file|text\n{written}|Hello there\n"}, ["wavs/clip 01.wav"])
    assert [row[0] for row in rows] == ["wavs/clip 01.wav"]


def test_every_name_of_a_language_is_one_language(read):
    names = {"EN": "en", "en-US": "en", "English": "en", "hi": "hi", "Hindi": "hi", "hi_IN": "hi", "Korean": "ko"}
    rows, _ = read({"metadata.csv": "audio_file|text|language\n" + "".join(f"a.wav|A word|{name}\n" for name in names)})
    assert [row[3] for row in rows] == list(names.values())


def test_common_voice(read):
    header = "client_id\tpath\tsentence_id\tsentence\tup_votes\tgender\tlocale\n"
    table = header + 'abc\ta.mp3\t9f\t"Stop, he said\t2\tmale_masculine\ten\nabc\tb.mp3\t8e\tFine.\t2\t\ten\n'
    files = {"validated.tsv": table, "train.tsv": table, "clip_durations.tsv": "clip\tduration[ms]\n"}
    rows = [("clips/a.mp3", '"Stop, he said', "abc", "en"), ("clips/b.mp3", "Fine.", "abc", "en")]
    assert read(files, ["clips/a.mp3", "clips/b.mp3"]) == (rows, [])


def test_librispeech(read, tmp_path):
    files = {"dev/84/12/84-12.trans.txt": "84-12-0001 GO DO YOU HEAR\n", "SPEAKERS.TXT": ";ID |SEX\n84   | F | dev\n"}
    clip = "dev/84/12/84-12-0001.flac"
    assert read(files, [clip]) == ([(clip, "GO DO YOU HEAR", "84", "en")], [])
    assert [row.gender for row in read_dataset(tmp_path / "मेरा data")] == ["female"]


def test_json_lines(read):
    keys = ("audio_filepath", "text", "speaker_id", "lang")
    lines = [json.dumps(dict(zip(keys, row, strict=True))) for row in ROWS]
    rows, rejected = read({"manifest.jsonl": "\ufeff" + "\r\n".join([*lines, "", '{"audio', "7"])})
    assert rows == ROWS
    assert [line for line, _ in rejected] == [5, 6]


def test_audiofolder_with_splits(read):
    files = {
        f"data/{split}/metadata.csv": f"file_name,transcription\na.wav,In {split}\n" for split in ("test", "train")
    }
    rows, _ = read(files, ["data/test/a.wav", "data/train/a.wav"])
    assert [row[:2] for row in rows] == [("data/test/a.wav", "In test"), ("data/train/a.wav", "In train")]


def test_clips_with_and_without_a_text_file_beside_them(read):
    files = {"ana/a.TXT": "Two\r\nlines".encode("utf-16"), "ana/._a.wav": b"junk"}
    rows = [("ana/a.wav", "Two lines", "ana", "en"), ("ravi/b.mp3", "", "ravi", "und")]
    assert read(files, ["ana/a.wav", "ravi/b.mp3"]) == (rows, [])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text('ab "|,;=-@\tक।', min_size=1, max_size=12).map(tidy_text).filter(bool), min_size=3, max_size=3))
def test_what_is_exported_reads_back_the_same_and_is_no_formula(read, texts):
    rows = [(row[0], text, text, "en") for row, text in zip(ROWS, texts, strict=True)]
    written = "".join(map(format_row, [HEADER, *rows]))
    assert read({"metadata.csv": written}) == (rows, [])
    assert not any(cell[0] in "=+-@" for row in csv.reader(io.StringIO(written), delimiter="|") for cell in row)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text('a.wv|"क, \t', max_size=20).filter(lambda line: line.strip('|" \t')), max_size=6))
def test_no_line_that_names_a_clip_is_lost_in_silence(read, junk):
    lines = [f"wavs/a.wav|{line}" for line in junk]
    rows, rejected = read({"metadata.csv": CLEAN + "\n".join(lines)})
    assert rows[:3] == ROWS and len(rows) + len(rejected) == 3 + len(lines)


@pytest.mark.parametrize("name", ["en_multi", "en_single", "en_single_male", "en_ljspeech", "hi", "ko"])
def test_the_real_sets_lose_no_row(rows, shared, name):
    found = list(read_dataset(shared / "speech" / name))
    assert all(isinstance(row, Row) for row in found)
    assert [(row.audio_file, row.text, row.speaker, row.language, row.gender) for row in found] == [
        (row["audio_file"], tidy_text(row["text"]), row["speaker"], row["language"], row["gender"])
        for row in rows(name)
    ]
