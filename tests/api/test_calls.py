"""Wrong arguments, progress bars, warnings and cancelling, which all public functions share."""

import io
import sys
import time
from collections.abc import Sequence

import numpy as np
import pytest

import swara
from engine.api import calls
from engine.api.calls import Audio, ShowProgress, as_list, entry_point, note, reporter
from engine.errors import Cancelled


class Terminal(io.StringIO):
    def isatty(self):
        return True


@entry_point
def work(*, progress: ShowProgress = True):
    report = reporter(progress)
    note("Lower --batch_size.")
    for fraction in (0.1, 0.5):
        report(fraction, "Working")
        time.sleep(0.11)  # tqdm draws ten times a second.


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: swara.speak("Hi.", sped=2), "no argument 'sped'. Did you mean 'speed'"),
        (lambda: swara.speak("Hi.", pitch_shif=2), "Did you mean 'pitch_shift'"),
        (lambda: swara.speak("Hi.", speed=9), "speed is 9. It must be from 0.5 to 2"),
        (lambda: swara.speak("Hi.", seed=True), "seed is True. It must be a whole number"),
        (lambda: swara.speak("Hi.", pitch_shift="up"), "pitch_shift is 'up'. It must be a number"),
        (lambda: swara.speak(), "missing a required argument: 'text'"),
        (lambda: swara.clone(np.zeros(9), consent=True), r"clips is array.*\(samples, rate\)"),
        (lambda: swara.clone("a.wav", consent="yes"), "consent is 'yes'. It must be True or False"),
        (lambda: swara.clone("a.wav", consent=1), "consent is 1. It must be True or False"),
        (lambda: swara.clone("a.wav", consent=True, clean=2), "clean is 2. It must be True or False"),
        (lambda: swara.speak("Hi.", seed=1.5), "seed is 1.5. It must be a whole number"),
        (lambda: swara.stream(iter(["Hi."]), model="nope"), "'nope'"),
        (lambda: swara.benchmark_loader("corpus", encoders=["x"]), "'mel', 'codec', 'wav2vec2' or a list of those"),
        (lambda: swara.train("corpus", compile=np.False_, lr=np.float32(-1)), "lr is -1"),
        (lambda: swara.train("corpus", max_minute=5), "Did you mean 'max_minutes'"),
        (lambda: swara.evaluate("base", "corpus", num_prompts=0), "num_prompts is 0"),
        (lambda: swara.evaluate([], "corpus"), "systems is empty"),
        (lambda: swara.delete("vice", "a"), "kind is 'vice'. It must be 'voice', 'dataset', 'run' or 'chapter'"),
        (lambda: swara.speak_to_file("Hi.", out="a.wav", clean=False), "^clean=False is for the clip of `reference`"),
        (lambda: swara.load_voice("a" * 400), "too long"),
    ],
)
def test_a_wrong_argument_is_named(workspace, call, message):
    with pytest.raises(swara.SwaraError, match=message):
        call()


def test_numpys_numbers_are_numbers(toy_model):
    speech = swara.speak("One.", "low-hum", speed=np.float32(2), seed=np.int64(0))
    assert speech.words[0].end_s == pytest.approx(0.2)


@entry_point
def echo(clips: Audio | Sequence[Audio] = (), clean: bool = True, seed: int = 0):
    return as_list(clips), clean, seed


def test_a_number_is_converted_where_nothing_is_lost():
    assert repr(echo(clean=0, seed=3.0)) == repr(echo(clean=np.False_, seed=np.int8(3))) == "([], False, 3)"


@pytest.mark.parametrize(
    "collect", [tuple, iter, set, np.array, lambda x: tuple(np.array(x)), lambda x: dict(enumerate(x)).values()]
)
def test_any_collection_of_paths_stands_for_a_list(collect):
    assert sorted(echo(collect(["a.wav", "b.wav"]))[0]) == ["a.wav", "b.wav"]


def test_a_shell_command_in_a_message_keeps_its_flags(workspace, tmp_path):
    (tmp_path / "rows.xlsx").write_bytes(b"PK")
    with pytest.raises(swara.SwaraError, match="`swara speak --batch`"):
        swara.speak_to_file(tmp_path / "rows.xlsx", out=tmp_path / "a.wav")


def test_a_bar_is_drawn_only_on_a_terminal_and_only_if_it_is_wanted(monkeypatch):
    def drawn(stderr, **options):
        monkeypatch.setattr(sys, "stderr", stderr)
        work(**options)
        return stderr.getvalue()

    monkeypatch.setattr(calls, "_BAR_DELAY_S", 0)
    on_terminal = drawn(Terminal())
    assert " 50%|" in on_terminal and "Working" in on_terminal and "Lower `batch_size`." in on_terminal
    reports = []
    assert drawn(io.StringIO()) == drawn(Terminal(), progress=False) == ""
    assert drawn(Terminal(), progress=lambda *report: reports.append(report)) == ""
    assert reports == [(0.1, "Working"), (0.5, "Working")]


def test_work_that_the_user_stopped_is_not_an_error_to_catch():
    def stop(fraction, message):
        raise Cancelled

    with pytest.raises(KeyboardInterrupt):
        work(progress=stop)


def test_a_warning_points_at_the_callers_line(workspace):
    with pytest.warns(UserWarning, match="😀") as caught:
        swara.preview_text("Hi 😀")
    assert caught[0].filename == __file__
