"""A flow run that speaks through Vocos: small random weights, as its maker's own classes save and run them."""

import shutil

import numpy as np
import pytest
import torch

import engine
from engine.audio.analysis.mel import OWN_BANDS, VOCOS_BANDS, levelled, mel_level, vocos_log_mel
from engine.checkpoints.checkpoint import MODEL
from engine.hub.catalogue import VOCOS
from engine.jobs.training_jobs import job_of
from engine.models.vocoder import load_vocoder
from engine.models.vocos import Vocos, read_vocos
from engine.runtime.progress import ignore_progress
from engine.storage.workspace import shipped
from engine.training.config import load_preset
from engine.voices.cloning import trained_voice


def newest(run):
    return run.checkpoints.readable()[-1]


def test_our_mel_equals_that_of_its_feature_extractor(random_weights, clip):
    from vocos.feature_extractors import MelSpectrogramFeatures

    samples = torch.from_numpy(np.pad(clip["samples"][5000:], (0, 3000)))
    torch.testing.assert_close(vocos_log_mel(samples), MelSpectrogramFeatures()(samples).T, atol=1e-3, rtol=0)


def test_its_bands_have_the_level_of_our_own(clip):
    samples = torch.from_numpy(clip["samples"])
    own, vocos = (float(mel_level(bands.log_mel(samples))) for bands in (OWN_BANDS, VOCOS_BANDS))
    assert vocos == pytest.approx(own, abs=0.4)


def test_levelled_mels_give_what_vocos_itself_makes_of_the_audio(random_models, clip):
    from vocos import Vocos

    folder = random_models / VOCOS.name
    makers = Vocos.from_hparams(folder / "config.yaml")
    makers.load_state_dict(torch.load(folder / "pytorch_model.bin", weights_only=True))
    samples = torch.from_numpy(clip["samples"])
    samples = samples + 0.01 * torch.randn(len(samples), generator=torch.Generator().manual_seed(0))  # Over our floor.
    samples = samples / mel_level(VOCOS_BANDS.log_mel(samples)).exp()
    weights = read_vocos(VOCOS.repo, ignore_progress)
    vocode = load_vocoder({"vocos": weights.sizes}, weights.tensors, torch.device("cpu"))
    ours = vocode(levelled(VOCOS_BANDS.log_mel(samples)), torch.Generator())
    expected = makers(samples[None])[0]
    assert (ours - expected).norm() < 0.05 * expected.norm()


def test_our_network_gives_the_samples_of_its_makers(random_models):
    from vocos import Vocos as MakersVocos

    makers = MakersVocos.from_hparams(random_models / VOCOS.name / "config.yaml")
    for value in makers.parameters():
        value.data += 0.1 * torch.randn_like(value)
    ours = Vocos(16, 32, 1)
    ours.load_state_dict({name: makers.state_dict()[name] for name in ours.state_dict()})
    mels = torch.randn(2, 40, 100)
    torch.testing.assert_close(ours(mels), makers.decode(mels.mT), atol=1e-4, rtol=1e-4)


def test_the_large_presets_use_it_unless_the_run_has_another_vocoder(random_models, train, tmp_path):
    assert all(load_preset(name).options["vocos"] for name in ("flow-small", "flow-200m"))
    preset = tmp_path / "large.toml"
    preset.write_text((shipped("presets") / "flow-debug.toml").read_text() + "vocos = true\n")

    def has_vocos(name, **choices):
        return "vocos" in newest(train(name, str(preset), max_steps=1, **choices)).manifest.model

    assert has_vocos("default") and not has_vocos("own", train_vocoder=True)
    plain = newest(train("plain", str(preset), max_steps=1, vocoder_from="griffin-lim"))
    assert "vocos" not in plain.manifest.model and not has_vocos("child", init_from=str(plain.folder))


def test_a_run_trains_on_its_mels_goes_on_and_speaks_without_its_files(random_models, train, monkeypatch):
    train("", "flow-debug", max_steps=1, vocoder_from=VOCOS.repo)
    checkpoint = newest(train("", "flow-debug", max_steps=2))
    child = newest(train("child", "flow-debug", max_steps=1, init_from=str(checkpoint.folder)))
    assert checkpoint.step == 2 and "vocos.head.out.weight" in child.tensors(MODEL)
    monkeypatch.delenv("SWARA_MODELS")
    voice = trained_voice(child)
    assert voice.fitted["mels"].shape[1] == 100 and len(engine.speak("Hello there.", voice).samples) > 8000


def test_what_cannot_work_with_it_is_refused(random_models, train, tmp_path):
    plain = newest(train("plain", "flow-debug", max_steps=1))
    assert "vocos" not in plain.manifest.model
    mixed = train("mixed", "flow-debug", max_steps=1, init_from=str(plain.folder), vocoder_from=VOCOS.repo)
    assert "trained on Swara's own mels" in job_of(mixed).state().message
    both = train("both", "flow-debug", max_steps=1, vocoder_from=VOCOS.repo, train_vocoder=True)
    assert "Leave train_vocoder out" in job_of(both).state().message
    folder = shutil.copytree(random_models / VOCOS.name, tmp_path / "own")
    (folder / "pytorch_model.bin").write_bytes(b"cut off")
    with pytest.raises(engine.SwaraError, match="cannot be loaded"):
        read_vocos(str(folder), ignore_progress)
    (folder / "config.yaml").write_text("feature_extractor: {init_args: {n_mels: 80}}")
    with pytest.raises(engine.SwaraError, match="takes other features"):
        read_vocos(str(folder), ignore_progress)
