"""The speaker model has small random weights here, because the real ones are not at hand."""

import os

import numpy as np
import pytest
import torch
from huggingface_hub import constants

from engine.errors import Cancelled, SwaraError
from engine.evaluation.judges.similarity import default_judge, load_judge
from engine.hub.catalogue import SPEAKER_JUDGE


@pytest.fixture
def judge_folder(tmp_path):
    """Return the files that the default judge's repository has."""
    from transformers import Wav2Vec2FeatureExtractor, WavLMConfig, WavLMForXVector

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    config = WavLMConfig(conv_dim=[16] * 7, tdnn_dim=[16] * 5, xvector_output_dim=8, **sizes)
    folder = tmp_path / "my models" / SPEAKER_JUDGE.name
    config.save_pretrained(folder)
    Wav2Vec2FeatureExtractor().save_pretrained(folder)
    torch.save(WavLMForXVector(config).state_dict(), folder / "pytorch_model.bin")
    return folder


def test_the_default_judge_loads_offline_from_swara_models(judge_folder, clip, monkeypatch):
    monkeypatch.delenv("SWARA_SPEAKER_JUDGE")
    monkeypatch.setenv("SWARA_MODELS", str(judge_folder.parent))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    judge = default_judge()
    whole = judge.embed(clip["samples"])
    assert judge.name == SPEAKER_JUDGE.repo
    assert whole.shape == (8,) and whole @ whole == pytest.approx(1)
    assert not np.allclose(whole, judge.embed(clip["samples"][:999]))
    assert np.array_equal(whole, load_judge(str(judge_folder)).embed(clip["samples"]))


def test_it_is_downloaded_at_its_pinned_revision_which_can_be_cancelled(judge_folder, model_hub, monkeypatch):
    def cancel(fraction, message):
        raise Cancelled

    monkeypatch.delenv("SWARA_SPEAKER_JUDGE")
    model_hub.files = {path.name: path.read_bytes() for path in judge_folder.iterdir()}
    with pytest.raises(Cancelled):
        default_judge(cancel)
    assert default_judge().name == SPEAKER_JUDGE.repo
    assert SPEAKER_JUDGE.find().name == SPEAKER_JUDGE.revision and len(SPEAKER_JUDGE.revision) == 40


def test_weights_that_hold_code_are_refused_and_the_code_is_not_run(judge_folder, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    torch.save({"weight": MakesAFolder()}, judge_folder / "pytorch_model.bin")
    with pytest.raises(SwaraError, match="cannot be loaded"):
        load_judge(str(judge_folder))
    assert not (tmp_path / "made").exists()


def test_a_wavlm_with_no_speaker_head_is_refused(judge_folder):
    weights = torch.load(judge_folder / "pytorch_model.bin")
    trunk = {name.removeprefix("wavlm."): value for name, value in weights.items() if name.startswith("wavlm.")}
    torch.save(trunk, judge_folder / "pytorch_model.bin")
    with pytest.raises(SwaraError, match=r"lacks \d+ of the weights"):
        load_judge(str(judge_folder))
