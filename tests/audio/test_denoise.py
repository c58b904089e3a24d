import numpy as np
import pytest
import torch

from benchmarks.backgrounds import fan, music, over
from engine.audio.analysis.measures import frame_levels_db
from engine.audio.analysis.mel import MelSettings, log_mel
from engine.audio.denoise import denoise
from scripts import make_denoiser


def distance(samples, clean):
    made, wanted = (log_mel(torch.from_numpy(each), MelSettings(floor=1e-3)) for each in (samples, clean))
    return float((made - wanted).abs().mean())


@pytest.mark.parametrize("background", [fan, music])
def test_a_background_is_found_and_the_spectrum_of_the_speech_comes_back(clip, background):
    speech = clip["samples"]
    noisy = over(speech, background(len(speech), np.random.default_rng(0)))
    denoised = denoise(noisy)
    assert 7 < denoised.snr_db < 17
    assert distance(denoised.samples, speech) < 0.5 * distance(noisy, speech)


def test_noise_in_only_one_of_three_joined_clips_is_found_at_any_level(clip):
    speech = clip["samples"]
    joined = np.concatenate([speech, speech, over(speech, fan(len(speech), np.random.default_rng(0)))])
    assert denoise(joined).snr_db < 20 < 40 < denoise(speech).snr_db
    assert denoise(joined / 100).snr_db == pytest.approx(denoise(joined).snr_db, abs=0.5)


def test_digital_silence_stays_silent(clip):
    denoised = denoise(np.pad(clip["samples"], (24_000 * 9, 0))).samples
    assert np.isfinite(denoised).all() and frame_levels_db(denoised[: 24_000 * 8]).max() < -100


def test_the_script_trains_the_network(one_speaker, monkeypatch):
    monkeypatch.setattr(make_denoiser, "NUM_NOISES", 2)
    monkeypatch.setattr(make_denoiser, "NUM_TUNES", 2)
    rng = np.random.default_rng(0)
    voices = make_denoiser.read_voices([one_speaker], [])
    noises = make_denoiser.make_noises(rng)
    features, noisy, clean = make_denoiser.make_batch(voices, noises, rng)
    losses = []
    for num_steps in (0, 6):
        torch.manual_seed(0)
        network = make_denoiser.train(voices, noises, num_steps, rng)
        losses.append(make_denoiser.envelope_loss(network(features).exp() * noisy, clean).item())
    assert losses[1] < losses[0]
