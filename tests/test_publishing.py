import dataclasses

import pytest
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt

from engine.cli.main import main
from engine.evaluation.material import Prompt
from engine.models import registry
from engine.models.voice import Consent, Reference
from engine.voices import library
from engine.voices.cloning import clone_voice

REPO = ["--hf_repo", "owner/runs"]


def say_only(monkeypatch, *texts):
    """Shorten what is said for a card's scores."""
    prompts = [Prompt(text, "en") for text in texts]
    monkeypatch.setattr("engine.publishing.fixed_prompts", lambda language: prompts)


@pytest.fixture
def hummed(toy_model, workspace, clip):
    """Save a voice of the toy model, whose consent holds markup."""
    consent = Consent("<b>Yes</b> [a](b)\n# `c` &amp; {d}", "2026-01-02T03:04:05+00:00")
    voice = clone_voice(Reference(clip["samples"], clip["text"], "en"), "hum", consent, model=toy_model)
    library.save_voice(voice)
    return voice


def test_a_registered_models_voice_has_a_card_from_its_record(hummed, hub, monkeypatch):
    say_only(monkeypatch)
    assert main(["publish", "hum", *REPO, "--licence", "cc-by-4.0"]) == 0
    card = ModelCard(hub.files["README.md"].decode())
    assert card.data.to_dict() == {"library_name": "swara", "license": "cc-by-4.0", "pipeline_tag": "text-to-speech"}
    assert "**Base:** The Hummer (CC0-1.0)." in card.text
    assert "kokoro" not in card.content.lower()
    assert library.resolve_voice("owner/runs").base == hummed.base


def test_users_text_stays_text_in_the_card(hummed, hub, monkeypatch):
    say_only(monkeypatch)
    assert main(["publish", "hum", *REPO]) == 0
    rendered = MarkdownIt().render(ModelCard(hub.files["README.md"].decode()).text)
    assert "“&lt;b&gt;Yes&lt;/b&gt; [a](b) # `c` &amp;amp; {d}” Confirmed on 2026-01-02" in rendered


def test_a_voice_that_is_a_recording_goes_only_with_leave(hummed, toy_model, hub, monkeypatch, capsys):
    say_only(monkeypatch)
    registry.MODELS["hummer"] = dataclasses.replace(toy_model, voice_is_recording=True)  # The fixture removes it.
    assert main(["publish", "hum", *REPO]) == 2
    assert "--with_reference" in capsys.readouterr().err
    assert not hub.files
    assert main(["publish", "hum", *REPO, "--with_reference"]) == 0
    assert "One is included" in hub.files["README.md"].decode()


def test_a_pretrained_model_is_not_published(toy_model, workspace, hub, capsys):
    assert main(["publish", "hummer", *REPO]) == 2
    assert "not yours to publish" in capsys.readouterr().err


@pytest.mark.slow
def test_a_voice_goes_with_a_card_and_without_its_recording(cloned, workspace, hub, capsys, monkeypatch):
    say_only(monkeypatch, "The morning train was late again.")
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


@pytest.mark.slow
def test_a_checkpoint_speaks_by_its_name_on_another_machine(
    train, hub, clip, one_speaker, tmp_path, monkeypatch, capsys
):
    say_only(monkeypatch)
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
