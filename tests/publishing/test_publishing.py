import dataclasses

import pytest

from engine.cli.main import main
from engine.models import registry
from engine.voices import library

pytestmark = pytest.mark.slow

REPO = ["--hf_repo", "owner/runs"]


def test_a_voice_goes_with_a_card_and_without_its_recording(cloned, workspace, hub, capsys, monkeypatch):
    monkeypatch.setattr("engine.publishing.release.SENTENCES", {"en": ["The morning train was late again."]})
    library.save_voice(dataclasses.replace(cloned, name="asha"))
    hub.private = False
    assert main(["publish", "asha", *REPO]) == 2 and "is public" in capsys.readouterr().err and not hub.files
    assert main(["publish", "asha", *REPO, "--public", "--licence", "cc-by-4.0"]) == 0
    card = hub.files["README.md"].decode()
    wanted = ("license: cc-by-4.0", "base_model: onnx-community", cloned.consent.statement, "| Word errors | 0.0%")
    assert all(part in card for part in wanted), card
    fetched = library.resolve_voice("owner/runs")
    assert fetched.reference is None and fetched.consent == cloned.consent
    assert all((fetched.fitted[name] == value).all() for name, value in cloned.fitted.items())


def test_a_checkpoint_speaks_by_its_name_on_another_machine(
    train, hub, clip, one_speaker, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr("engine.publishing.release.SENTENCES", {})
    checkpoint = train(preset="flow-debug", max_steps=1).checkpoints.readable()[-1]
    assert main(["publish", str(checkpoint.folder), *REPO]) == 0 and hub.private
    assert "Not recorded" in hub.files["README.md"].decode() and "voice.safetensors" not in hub.files
    assert not any(str(one_speaker.parent).encode() in data for data in hub.files.values())

    monkeypatch.setenv("SWARA_HOME", str(tmp_path / "new machine"))
    monkeypatch.setattr(registry, "_opened", {})
    registry.forget_model()
    flags = ["--text", "Hello.", "--out", str(tmp_path / "a.wav"), "--num_steps", "1"]
    assert main(["speak", "--checkpoint", "owner/runs", "--reference", str(clip["path"]), "--consent", *flags]) == 0
    hub.files.clear()
    assert main(["speak", "--voice", "owner/other", *flags]) == 2 and "404" in capsys.readouterr().err
