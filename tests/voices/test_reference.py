import numpy as np
import pytest

from engine.audio.analysis.measures import at_level, signal_to_noise_db, speech_level_db
from engine.audio.io.decode import decode
from engine.errors import SwaraError
from engine.evaluation.judges.error_rates import normalise, word_error_rate
from engine.voices.reference import prepare_reference

NOISE = np.random.default_rng(0).standard_normal(24_000 * 30).astype(np.float32)


def advice_on(path, text):
    return " ".join(prepare_reference([path], text).advice)


def test_a_clean_clip_is_transcribed_and_draws_no_advice(rows):
    row = rows("en_ljspeech")[2]
    prepared = prepare_reference([row["path"]])
    assert word_error_rate([row["text"]], [prepared.reference.transcript], "en") < 0.15
    assert (prepared.reference.language, prepared.advice) == ("en", ())


def test_quiet_speech_in_long_silence_is_levelled_and_trimmed(clip, write_wav):
    path = write_wav(np.pad(at_level(clip["samples"], -55), 24_000 * 4))
    reference = prepare_reference([path], clip["text"]).reference
    assert speech_level_db(reference.samples) == pytest.approx(-25, abs=1)
    assert reference.duration_s == pytest.approx(len(clip["samples"]) / 24_000, abs=0.6)
    assert reference.transcript == clip["text"]


def test_telephone_speech_draws_a_warning(clip, write_wav):
    assert "telephone" in advice_on(write_wav(clip["samples"], rate=8_000, subtype="ULAW"), clip["text"])


@pytest.mark.parametrize("rate", [24_000, 44_100])
def test_clipped_speech_draws_a_warning(clip, write_wav, rate):
    clipped = 0.6 * at_level(clip["samples"], -5).clip(-1, 1)
    assert "clipped" in advice_on(write_wav(clipped, rate=rate), clip["text"])


def test_noise_is_removed_unless_that_is_turned_off(clip, write_wav):
    path = write_wav(at_level(clip["samples"], -25) + 0.015 * NOISE[: len(clip["samples"])])
    cleaned = prepare_reference([path], clip["text"])
    left = prepare_reference([path], clip["text"], clean=False)
    assert "noise or music was removed" in " ".join(cleaned.advice)
    assert "background noise is only" in " ".join(left.advice)
    assert cleaned.reference.was_cleaned and not left.reference.was_cleaned
    assert left.original is None and np.array_equal(cleaned.original, left.reference.samples)
    assert signal_to_noise_db(cleaned.reference.samples) > signal_to_noise_db(cleaned.original) + 12


def test_a_clean_clip_is_left_alone(clip):
    prepared, uncleaned = (prepare_reference([clip["path"]], clip["text"], clean=clean) for clean in (True, False))
    assert np.array_equal(prepared.reference.samples, uncleaned.reference.samples)
    assert (prepared.original, prepared.has_other_speaker) == (None, False)
    assert "noise" not in " ".join(prepared.advice)


def test_of_two_people_the_main_one_is_used_unless_the_other_is_picked(made):
    woman = made("woman")
    man = made("man")[:3]
    turns = [*woman[:2], *man, *woman[2:]]
    clips = [row["path"] for row in turns]
    text = " ".join(row["text"] for row in turns)
    prepared = prepare_reference(clips, text)
    assert prepared.has_other_speaker and "Another person" in " ".join(prepared.advice)
    assert prepared.reference.transcript == " ".join(row["text"] for row in woman)

    ends_s = np.cumsum([decode(path).duration_s + 0.1 for path in clips])
    assert prepared.duration_s == pytest.approx(ends_s[-1] - 0.1)
    picked = prepare_reference(clips, text, stretch_s=(ends_s[1], ends_s[4] - 0.1))
    assert picked.reference.transcript == " ".join(row["text"] for row in man)
    assert ends_s[1] <= picked.stretch_s[0] < picked.stretch_s[1] <= ends_s[4]
    assert not picked.has_other_speaker


@pytest.mark.parametrize(
    ("stretch_s", "cause"),
    [((3, 1), "a later end"), ((-1, 4), "between 0 and"), ((60, 70), "between 0 and"), ((1, 2), r"only \d\.\d s")],
)
def test_a_stretch_that_cannot_be_used_is_refused_with_the_cause(clip, stretch_s, cause):
    with pytest.raises(SwaraError, match=cause):
        prepare_reference([clip["path"]], stretch_s=stretch_s)


def test_several_clips_make_one_reference_and_a_silent_one_is_named(rows, write_wav):
    first, second = rows("en_single")[4:6]
    clips = [first["path"], write_wav(np.zeros(48_000), "blank.wav"), second["path"]]
    prepared = prepare_reference(clips, f"{first['text']} {second['text']}")
    assert prepared.reference.transcript == f"{first['text']} {second['text']}"
    assert "blank.wav is silent. It was left out." in prepared.advice


def test_the_best_stretch_of_a_long_recording_is_used(shared, write_wav):
    samples = decode(shared / "speech/long/audio/1272-135031_joined.flac").samples
    six_minutes = np.resize(at_level(samples, -25), 24_000 * 360)
    noise = 0.02 * np.resize(NOISE, len(six_minutes))
    noise[24_000 * 200 : 24_000 * 260] = 0
    prepared = prepare_reference([write_wav(six_minutes + noise)])
    assert 20 < prepared.reference.duration_s <= 30
    assert not prepared.has_other_speaker
    assert "best stretch, 3:" in " ".join(prepared.advice)
    assert "background noise" not in " ".join(prepared.advice)


def test_a_long_clip_and_its_transcript_are_cut_at_the_same_word(rows, write_wav, hear):
    chosen = rows("en_single_male")[20:34]
    samples = np.concatenate([decode(row["path"]).samples for row in chosen])
    whole = " ".join(row["text"] for row in chosen)
    assert len(samples) > 35 * 24_000
    reference = prepare_reference([write_wav(samples)], whole).reference
    kept, heard = normalise(reference.transcript, "en").split(), hear(reference.samples).split()
    assert reference.transcript in whole and reference.transcript != whole
    assert (kept[:2], kept[-2:]) == (heard[:2], heard[-2:])


def test_a_transcript_of_another_clip_is_noticed_and_replaced(clip):
    prepared = prepare_reference([clip["path"]], "Seven young sailors pulled a heavy anchor out of the freezing water.")
    assert "does not match" in " ".join(prepared.advice)
    assert word_error_rate([clip["text"]], [prepared.reference.transcript], "en") < 0.2


def test_hindi_takes_its_own_transcript_refuses_another_and_does_without(rows):
    own = [row for row in rows("hi") if row["speaker"] == "cv_46f23ae1"]
    clips, right, wrong = [row["path"] for row in own[:2]], own[:2], own[2:4]
    text = " ".join(row["text"] for row in right)
    assert prepare_reference(clips, text).reference.transcript == text
    prepared = prepare_reference(clips, " ".join(row["text"] for row in wrong))
    assert (prepared.reference.transcript, prepared.reference.language) == (None, "hi")
    assert "does not match" in " ".join(prepared.advice) and "Typing it would help" in " ".join(prepared.advice)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda speech: speech[:12_000], r"only 0\.\d s"),
        (lambda speech: np.zeros(120_000), "silent"),
        (lambda speech: 0.1 * NOISE[:120_000], "only noise"),
        (lambda speech: np.where(np.arange(len(speech)) == 999, np.nan, speech), "NaN"),
    ],
    ids=["short", "zeros", "noise", "nan"],
)
def test_unusable_audio_is_refused_with_the_cause_and_the_minimum(clip, write_wav, make, cause):
    with pytest.raises(SwaraError, match=cause + r".*at least 1\.5 s"):
        prepare_reference([write_wav(make(clip["samples"]), subtype="FLOAT")])


def test_a_text_file_is_refused_with_the_cause_and_the_minimum(tmp_path):
    (tmp_path / "notes.wav").write_text("Remember to record the clip.\n" * 50)
    with pytest.raises(SwaraError, match=r"notes\.wav is not audio.*at least 1\.5 s"):
        prepare_reference([tmp_path / "notes.wav"])
