import dataclasses

import numpy as np
import pytest
import torch

import engine
from engine.audio.analysis.mel import levelled_mel
from engine.models.kokoro.cloning import enrolment
from engine.models.kokoro.filters import timbre
from engine.models.kokoro.filters.envelope import Analysis, gaussian_kernel
from engine.models.kokoro.filters.timbre import left_out_errors
from engine.models.kokoro.speaker import Speaker
from engine.voices.cloning import clone_voice


def spectrum_distance(first, second):
    spectra = [levelled_mel(torch.from_numpy(samples)).logsumexp(dim=0) for samples in (first, second)]
    difference = spectra[0] - spectra[1]
    return float((difference - difference.mean()).abs().mean())


def test_the_errors_of_a_left_out_block_are_those_of_a_fit_without_it():
    generator = torch.Generator().manual_seed(0)
    examples = torch.randn(80, 3, generator=generator).double()
    targets = torch.randn(80, 2, generator=generator).double()
    system = gaussian_kernel(examples, examples) + 0.5 * torch.eye(80)
    errors = left_out_errors(system.inverse(), torch.linalg.solve(system, targets))
    predicted = system[:32, 32:] @ torch.linalg.solve(system[32:, 32:], targets[32:])
    assert torch.allclose(errors[:32], targets[:32] - predicted)


def test_contrast_is_restored_and_loudness_is_left_alone():
    real = torch.randn(200, 20, generator=torch.Generator().manual_seed(0))
    loudness = real.mean(dim=1, keepdim=True)
    flattened = 2 * loudness + 0.7 * (real - loudness)
    restored = flattened + timbre.stretching_gain(flattened, timbre.fit_stretches(flattened, real))
    assert torch.allclose(restored, real + loudness, atol=1e-4)


def test_the_filter_makes_every_tensor_on_the_device_of_its_speech(cloned):
    """With meta as the default device, a tensor that names no device cannot be mixed with the CPU's."""
    fitted = Speaker.from_voice(cloned).timbre
    samples = cloned.reference.samples[:24_000]
    pitch_hz, features = torch.full([80], 200.0), torch.ones(80, 512)

    def apply():
        return fitted.apply(Analysis.of(samples, pitch_hz, torch.device("cpu")), features)

    wanted = apply()
    with torch.device("meta"):
        found = apply()
    assert found.equal(wanted)


def test_a_filter_is_stored_without_loss(cloned):
    speaker = Speaker.from_voice(cloned)
    again = speaker.to_fitted()
    assert again.keys() == cloned.fitted.keys()
    assert all(np.array_equal(value, cloned.fitted[name]) for name, value in again.items())


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:There is only")
@pytest.mark.parametrize("hears_letters", [True, False])
def test_with_no_transcript_a_clone_still_takes_the_speakers_timbre(rows, hear, monkeypatch, hears_letters):
    row = next(row for row in rows("en_ljspeech") if row["path"].stem == "LJ001-0004")
    typed = engine.clone(row["path"], consent=True, text=row["text"])
    reference = dataclasses.replace(typed.reference, transcript=None)
    if not hears_letters:
        monkeypatch.setattr(enrolment, "_MIN_LETTERS", 1000)
    voice = clone_voice(reference, "Untyped", typed.consent)
    sentence = "The garden was full of flowers."
    take = engine.speak(sentence, voice).samples
    unfiltered = engine.speak(sentence, voice, strength=0).samples
    assert hear(take) == "the garden was full of flowers"
    assert spectrum_distance(take, reference.samples) < 0.8 * spectrum_distance(unfiltered, reference.samples)
