import dataclasses
import runpy
import shutil

import numpy as np
import pytest
import torch
from torchaudio.compliance import kaldi

import swara
from engine.audio.io.decode import decode
from engine.audio.spec import resample
from engine.evaluation import closeness
from engine.evaluation.judges.campplus import CamPlusPlus, find_weights
from engine.evaluation.judges.similarity import load_judge
from engine.models.voice import Reference


def test_our_campplus_gives_the_published_networks_embedding(campplus, clip):
    published = runpy.run_path(str(campplus.parents[1] / "camplusplus.py"))["CAMPPlus"](80, 192)
    published.load_state_dict(torch.load(find_weights(campplus), map_location="cpu", weights_only=True))
    published.xvector.dense.nonlinear.relu = torch.nn.Identity()  # This copy has added it.
    samples = resample(clip["samples"], 24_000, 16_000)
    bands = kaldi.fbank(torch.from_numpy(samples)[None], num_mel_bins=80)
    expected = published.eval()((bands - bands.mean(dim=0))[None])[0].detach().numpy()
    np.testing.assert_allclose(CamPlusPlus(find_weights(campplus)).encode(samples), expected, atol=1e-4)


def test_a_speaker_scores_high_against_their_recording_and_strangers_low(campplus, rows):
    clips = {}
    for row in rows("en_multi"):
        clips.setdefault(row["speaker"], []).append(row["path"])
    speech = [np.concatenate([decode(path).samples for path in own[:5]]) for own in list(clips.values())[:4]]
    recording = Reference(speech[0][:288_000], None, "en")
    own, *others = (closeness.share_of([x[-120_000:]], recording, load_judge(str(campplus))) for x in speech)
    assert own > 0.7 and max(others) < 0.3


def test_the_command_scores_with_campplus_from_the_models_folder(campplus, cloned, command, tmp_path, monkeypatch):
    shutil.copytree(campplus, tmp_path / "models/campplus")
    monkeypatch.setenv("SWARA_MODELS", str(tmp_path / "models"))
    monkeypatch.delenv("SWARA_SPEAKER_JUDGE")
    swara.save_voice(cloned, "Asha")
    score = command("voices", "score", "Asha")
    assert 0.5 < score["share"] <= 1 and score["judge"].startswith("CAM++") and "10 to 30 s" in score["advice"]
    assert "holds no recording" in command("voices", "score", "british-male")


def test_damaged_weights_are_named(tmp_path):
    for content in (b"", b"<html>"):
        (tmp_path / "campplus_cn_common.bin").write_bytes(content)
        with pytest.raises(swara.SwaraError, match=r"campplus_cn_common\.bin is damaged"):
            load_judge(str(tmp_path))
    torch.save({"other": torch.ones(1)}, tmp_path / "campplus_cn_common.bin")
    with pytest.raises(swara.SwaraError, match="does not hold CAM"):
        load_judge(str(tmp_path))


def test_the_next_step_is_the_one_that_is_left(cloned):
    ample = dataclasses.replace(cloned.reference, samples=np.tile(cloned.reference.samples, 3))

    def step(reference=ample, learned=()):
        fitted = dict(cloned.fitted) | {f"change.{name}.fc.shift": np.ones(2) for name in learned}
        return closeness.next_step(dataclasses.replace(cloned, reference=reference, fitted=fitted))

    assert "10 to 30 s" in step(cloned.reference)
    assert "quieter room" in step(dataclasses.replace(ample, was_cleaned=True))
    assert "Refine it" in step()
    assert "Make it closer" in step(learned=["trunk"])
    assert "It is fine-tuned" in step(learned=["trunk", "generator.noise_res.0"])
