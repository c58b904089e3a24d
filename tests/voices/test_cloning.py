import dataclasses

import numpy as np
import pytest

import engine
from benchmarks.judge import embed, embed_speaker
from engine.audio.analysis.measures import at_level
from engine.audio.analysis.pitch import track_pitch
from engine.audio.io.decode import decode
from engine.errors import Cancelled
from engine.voices.cloning import clone_voice

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SENTENCE = "The garden was full of small yellow flowers."


@pytest.fixture(scope="module")
def recording(rows):
    """Five seconds of a real woman."""
    row = rows("en_ljspeech")[3]
    return row | {"samples": decode(row["path"]).samples}


@pytest.fixture(scope="module")
def her_clone(recording):
    return engine.clone(recording["path"], consent=True, text=recording["text"])


@pytest.fixture(scope="module")
def likeness(judges, rows):
    """Similarity to the recording's speaker, judged on her other clips."""
    speaker = embed_speaker(decode(row["path"]).samples for row in rows("en_ljspeech")[4:])
    return lambda samples: embed(samples) @ speaker


@pytest.fixture(scope="module")
def unfiltered(her_clone):
    return engine.speak(SENTENCE, her_clone, strength=0.0).samples


def test_a_clone_says_new_words_at_the_speakers_pitch(cloned, clip, hear):
    samples = engine.speak(SENTENCE, cloned).samples
    assert hear(samples) == "the garden was full of small yellow flowers"
    assert track_pitch(samples, 256).median_hz == pytest.approx(track_pitch(clip["samples"], 256).median_hz, rel=0.08)


def test_a_real_speakers_clone_has_her_pitch_and_strength_sets_the_likeness(
    her_clone, recording, unfiltered, likeness, hear
):
    half, full = (engine.speak(SENTENCE, her_clone, strength=strength).samples for strength in (0.5, 1.0))
    her_pitch_hz = track_pitch(recording["samples"], 256).median_hz
    assert hear(full) == "the garden was full of small yellow flowers"
    assert track_pitch(full, 256).median_hz == pytest.approx(her_pitch_hz, rel=0.08)
    assert likeness(unfiltered) < likeness(half) < likeness(full)
    assert likeness(full) > likeness(unfiltered) + 0.08


def test_cloning_works_without_a_transcript(her_clone, unfiltered, likeness, hear):
    voice = clone_voice(dataclasses.replace(her_clone.reference, transcript=None), "bare", her_clone.consent)
    samples = engine.speak(SENTENCE, voice).samples
    assert hear(samples) == "the garden was full of small yellow flowers"
    assert likeness(samples) > likeness(unfiltered) + 0.06


@pytest.mark.parametrize("fault", ["inverted stereo", "quiet", "telephone", "clipped"])
def test_a_faulty_recording_is_still_cloned(recording, write_wav, unfiltered, likeness, hear, fault):
    speech = recording["samples"]
    path = {
        "inverted stereo": lambda: write_wav(np.stack([speech, -speech], axis=1), rate=44_100, subtype="PCM_24"),
        "quiet": lambda: write_wav(at_level(speech, -55)),
        "telephone": lambda: write_wav(speech, rate=8_000),
        "clipped": lambda: write_wav(at_level(speech, -5).clip(-1, 1)),
    }[fault]()
    samples = engine.speak(SENTENCE, engine.clone(path, consent=True, text=recording["text"])).samples
    assert hear(samples) == "the garden was full of small yellow flowers"
    assert likeness(samples) > likeness(unfiltered)


def test_cloning_can_be_cancelled(cloned):
    def cancel(fraction, message):
        if fraction > 0:
            raise Cancelled

    with pytest.raises(Cancelled):
        clone_voice(cloned.reference, "never", cloned.consent, cancel)
