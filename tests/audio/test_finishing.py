import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, signal

from engine.audio.analysis.measures import bandwidth_hz, high_pass, speech_level_db
from engine.audio.finishing import PEAK, SPEECH_LEVEL_DB, finish, limit, to_pcm16
from engine.audio.spec import SAMPLE_RATE, resample

TIME = np.arange(SAMPLE_RATE, dtype=np.float32) / SAMPLE_RATE


def tone(hz):
    return np.sin(2 * np.pi * hz * TIME, dtype=np.float32)


@given(seed=st.integers(0, 999), length=st.integers(1, 5000), scale=st.floats(0.01, 50))
def test_no_peak_passes_the_limit(seed, length, scale):
    samples = (scale * np.random.default_rng(seed).standard_t(2, length)).astype(np.float32)
    assert np.abs(to_pcm16(limit(samples)).astype(int)).max() / 32767 <= PEAK


def test_the_limiter_leaves_quiet_audio_alone():
    np.testing.assert_allclose(limit(0.5 * tone(200)), 0.5 * tone(200), atol=1e-6)


@pytest.mark.parametrize("scale", [0.002, 3.0])
def test_finished_audio_has_one_level_no_rumble_and_silent_ends(scale):
    finished = finish(scale * (tone(300) + tone(15) + 0.5))
    spectrum = np.abs(np.fft.rfft(finished))
    assert speech_level_db(finished) == pytest.approx(SPEECH_LEVEL_DB, abs=0.3)
    assert max(spectrum[0], spectrum[15]) < 0.02 * spectrum[300]
    assert abs(finished[0]) == abs(finished[-1]) == 0


@pytest.mark.parametrize("rate", [8_000, 16_000])
def test_real_bandwidth_is_found_whatever_the_sample_rate(clip, rate):
    narrow = resample(resample(clip["samples"], SAMPLE_RATE, rate), rate, SAMPLE_RATE)
    assert bandwidth_hz(narrow) == pytest.approx(rate / 2, rel=0.08)


def test_the_limiter_and_the_high_pass_are_scipys():
    samples = np.random.default_rng(0).normal(0, 0.3, 70_000).astype(np.float32)
    needed = (PEAK - 1 / 32768) / np.maximum(np.abs(samples), PEAK - 1 / 32768)
    gain = ndimage.uniform_filter1d(ndimage.minimum_filter1d(needed.astype(float), 481), 481)
    np.testing.assert_allclose(limit(samples), samples * gain, atol=1e-6)
    sections = signal.butter(4, 50, "highpass", fs=24_000, output="sos")
    np.testing.assert_allclose(high_pass(samples), signal.sosfilt(sections, samples - samples.mean()), atol=1e-6)
