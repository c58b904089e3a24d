import json
import re

import numpy as np
import pytest

from engine.audio.analysis.activity import find_speech
from engine.audio.io.decode import decode
from engine.audio.spec import to_samples
from engine.cli.main import main
from engine.errors import Cancelled, SwaraError
from engine.models.kokoro.model import KokoroModel
from engine.models.protocol import Rendered
from engine.runtime.progress import ignore_progress
from engine.speech.chapters.joining import cues_of, write_subtitles
from engine.speech.chapters.narration import lost_words
from engine.speech.chapters.planning import ReadingOptions, plan_chapter
from engine.speech.chapters.scripts import read_turns, speakers_of
from engine.speech.chapters.store import Line
from engine.text.prepare import Chunk, prepare_text


@pytest.fixture
def speak(workspace, tmp_path, capsys):
    def run(kind, text, *flags):
        (tmp_path / "in.md").write_text(text, encoding="utf-8-sig", newline="\r\n")
        status = main(["speak", kind, str(tmp_path / "in.md"), "--out", str(tmp_path / "a.mp3"), "--json", *flags])
        printed = capsys.readouterr()
        return json.loads(printed.out) if status == 0 else printed.err

    return run


@pytest.fixture
def spoil(monkeypatch):
    """Passes what the real model renders through a function of the chunk, the controls and the audio."""
    render = KokoroModel.render

    def use(change):
        def changed(model, chunks, voice, controls):
            made = render(model, chunks, voice, controls)
            return [Rendered(change(c, controls, x.samples), x.words) for c, x in zip(chunks, made, strict=True)]

        monkeypatch.setattr(KokoroModel, "render", changed)

    return use


def cues_in(path):
    def seconds(clock):
        return float(np.dot(list(map(float, clock.replace(",", ".").split(":"))), [3600, 60, 1]))

    found = re.findall(r"(\S+) --> (\S+)\n((?:.+\n)+)", path.read_text(encoding="utf-8"))
    return [(seconds(start), seconds(end), " ".join(text.split())) for start, end, text in found]


def test_a_script_has_names_pauses_and_a_narrator():
    script = (
        "[pause]\n**Asha:** At 7:05\nsharp. [pause 500ms] Go.\nravi (softly)：हाँ।\n(Pause 2s)\n"
        "\nAt 7:05 they left.\nRAVI: Bye"
    )
    turns = read_turns(script, is_script=True)
    plan, _ = plan_chapter(turns, dict.fromkeys(speakers_of(turns)), ReadingOptions(), ignore_progress)
    assert plan.lead_s == 1 and [(x.speaker, x.chunk.spoken[:4], x.pause_s) for x in plan.lines] == [
        ("Asha", "At s", 0.5),
        ("Asha", "Go.", 0.35),
        ("ravi", "हाँ।", 2),
        ("", "At s", 0.35),
        ("ravi", "Bye", 0.25),
    ]
    with pytest.raises(SwaraError, match=r"Line 2 has a pause of .999"):
        read_turns("A: Hi.\n[pause 999]", is_script=True)


@pytest.mark.parametrize(
    ("row", "speaker", "text"),
    [
        ("Asha: (softly) Ready?", "Asha", "Ready?"),
        ("Ravi [angry]: No.", "Ravi", "No."),
        ("Meena(loudly): Go.", "Meena", "Go."),
        ("Ravi (00:05): Yes.", "Ravi", "Yes."),
        ("[00:05] **Dr. Rao** *(aside)*: Well. (sighs) It is (nearly) done.", "Dr. Rao", "Well. It is (nearly) done."),
        ("Ravi, angrily: [Niamh](/niv/)!", "Ravi", "[Niamh](/niv/)!"),
        (" " * 1600 + "Speaker 1: (pause 2) Hi", "Speaker 1", "(pause 2) Hi"),
        ("old man: Hm.", "old man", "Hm."),
        ("Chapter 1: The start", "", "Chapter 1: The start"),
        ("She said: go home.", "", "She said: go home."),
        ("उसने कहा: चलो।", "", "उसने कहा: चलो।"),
        ("<!--\nTODO: cut\n-->\nThe end.", "", "The end."),
    ],
)
def test_a_line_is_its_own_speakers_without_its_direction_and_prose_names_nobody(row, speaker, text):
    (turn,) = read_turns(row, is_script=True)
    assert (turn.speaker, " ".join(turn.text.split())) == (speaker, text)


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("uska *phone* band hai.[3] [pause 2]", "uska phone band hai."),
        ('<sub alias="who">WHO</sub> saw [Niamh](/niv/) [go](speed=0.8 pitch=2) [excited]', "WHO saw Niamh go"),
        ("{\\an8}<font color=red>Stop</font> &lt;b&gt;", "Stop ‹b>"),
    ],
)
def test_a_subtitle_has_the_typed_words_and_no_mark(written, shown, tmp_path):
    (chunk,) = prepare_text(written).chunks
    write_subtitles(tmp_path / "a.srt", cues_of(Line(chunk, "", 0, 0), np.ones(100), (), 0))
    assert (tmp_path / "a.srt").read_text(encoding="utf-8").splitlines()[2] == shown


@pytest.mark.slow
def test_subtitles_keep_the_written_form_and_follow_the_speech(speak, tmp_path, hear):
    long = (
        "When the last ferry had pulled away from the harbour, the old keeper climbed the narrow stairs of the tower."
    )
    script = f"Asha: Dr. Rao paid **$2.4** & left.\n[pause 1.5]\namerican-male: {long}"
    assert '--cast "Asha=VOICE"' in speak("--script", script)
    speak("--script", script, "--cast", "asha=american-female", "--subtitles", str(tmp_path / "a.vtt"))
    cues, samples = cues_in(tmp_path / "a.vtt"), decode(tmp_path / "a.mp3").samples
    assert cues[0][2] == "<v Asha>Dr. Rao paid $2.4 &amp; left." and len(cues) == 3
    assert 1.5 < cues[1][0] - cues[0][1] < 2
    starts, ends = np.array(find_speech(samples)).T
    assert all(np.abs(starts - cues[n][0]).min() < 0.2 and np.abs(ends - cues[-n][1]).min() < 0.2 for n in (0, 1))
    assert hear(samples[to_samples(cues[2][0] - 0.05) :]) == "the old keeper climbed the narrow stairs of the tower"


def test_an_interrupted_chapter_goes_on_where_it_stopped(speak, spoil, workspace):
    said = []

    def stop_once(chunk, _, samples):
        said.append(chunk.written)
        if len(said) == 2:
            raise Cancelled
        return samples

    spoil(stop_once)
    assert "Cancelled" in speak("--text_file", "One. Two. Three.")
    assert speak("--text_file", "One. Two. Three.")["duration_s"] > 1.5
    assert said == ["One.", "Two.", "Two.", "Three."] and not list(workspace.rglob("*.safetensors"))


@pytest.mark.slow
def test_checking_retakes_what_lost_words_and_lists_what_is_left(speak, spoil, tmp_path, hear):
    spoil(lambda chunk, controls, x: x[: len(x) // 2] if "window" in chunk.written or not controls.seed else x)
    (doubt,) = speak("--text_file", "Please bring a warm jacket. She sat by the window.", "--check")["warnings"]
    assert doubt.startswith("Sentence 2 may lack") and "'window'" in doubt
    assert "bring a warm jacket" in hear(decode(tmp_path / "a.mp3").samples)


def test_another_spelling_is_no_lost_word():
    chunk = Chunk("", "The grey harbour had twenty one boats.", "en", "sentence")
    assert lost_words(chunk, "The gray harbor had 21 boats") == ()
    assert lost_words(chunk, "The gray harbor") == ("had", "twenty", "one", "boats")
