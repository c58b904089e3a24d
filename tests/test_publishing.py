import dataclasses

import pytest
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt

import swara
from engine.cli.main import main
from engine.evaluation.material import Prompt
from engine.models import registry
from engine.models.voice import Consent, Reference, read_voice
from engine.voices import library
from engine.voices.cloning import clone_voice
from engine.voices.serving import open_served, voice_for_request

REPO = ["--hf_repo", "owner/runs"]


def say_only(monkeypatch, *texts):
    """Shorten what is said for a card's scores."""
    prompts = [Prompt(text, "en") for text in texts]
    monkeypatch.setattr("engine.publishing.repository.fixed_prompts", lambda language: prompts)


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
    wanted = {"language": ["en"], "library_name": "swara", "license": "cc-by-4.0", "pipeline_tag": "text-to-speech"}
    assert card.data.to_dict() == wanted and "/resolve/main/samples/en.wav" in card.text
    assert hub.files["samples/en.wav"].startswith(b"RIFF")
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


def test_a_card_that_the_hub_would_refuse_is_found_before_any_work(hummed, hub, command):
    for place in (REPO, ["--space", "owner/demo"]):
        assert "may not be cc-by-9" in command("publish", "hum", *place, "--licence", "cc-by-9")
    assert hub.private is None and hub.space is None


def test_a_space_has_the_chosen_voices_without_recordings_and_replaces_no_other_app(hummed, hub, command, tmp_path):
    assert command("publish", "hum", "british-male", "--space", "owner/demo")["space"] == "owner/demo"
    assert (hub.space["hardware"], hub.space["visibility"], hub.private) == ("zero-a10g", "private", None)
    for name, data in hub.space_files.items():
        (tmp_path / "space" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "space" / name).write_bytes(data)
    files = sorted(tmp_path.glob("space/served/*/*"))
    assert [read_voice(file).reference for file in files] == [None, None]
    assert list(open_served(None, list(map(str, files))).voices) == ["hum", "british-male"]

    command("publish", "hum", "--space", "owner/demo")
    assert [name for name in hub.space_files if name.startswith("served")] == ["served/1/voice.safetensors"]
    hub.space_files = {"app.py": b"mine"}
    assert "not Swara's" in command("publish", "hum", "--space", "owner/demo") and hub.space_files == {
        "app.py": b"mine"
    }
    assert "one voice or one checkpoint" in command("publish", "hum", "british-male", *REPO)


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
    train, hub, clip, cloned, one_speaker, tmp_path, monkeypatch, capsys
):
    say_only(monkeypatch)
    checkpoint = train(preset="flow-debug", max_steps=1).checkpoints.readable()[-1]
    assert main(["publish", str(checkpoint.folder), *REPO]) == 0 and hub.private
    card = hub.files["README.md"].decode()
    facts = ("Consent:** Not recorded", "Languages:** English", "M weights, in", "Training:** 1 step", "by 1 speaker")
    assert all(fact in card for fact in facts) and "voice.safetensors" not in hub.files, card
    assert not any(str(one_speaker.parent).encode() in data for data in hub.files.values())

    monkeypatch.setenv("SWARA_HOME", str(tmp_path / "new machine"))
    monkeypatch.setattr(registry, "_opened", {})
    registry.forget_model()
    flags = ["--text", "Hello.", "--out", str(tmp_path / "a.wav"), "--num_steps", "1"]
    assert main(["speak", "--checkpoint", "owner/runs", "--reference", str(clip["path"]), "--consent", *flags]) == 0
    assert [(x.name, x.languages) for x in swara.list_models()][-1] == ("owner/runs", ("en",))
    assert [x.label for x in registry.imported_checkpoints()] == ["owner/runs step 1"]
    voice = swara.clone(clip["path"], consent=True, text=clip["text"], model="owner/runs", name="By the Hub")
    swara.save_voice(cloned, "Own")
    assert (
        voice.base.weights_hash == voice_for_request("Own", "owner/runs").base.weights_hash == checkpoint.weights_hash
    )
    assert voice_for_request("Own", "owner/unknown").base.kind == "kokoro"
    hub.files.clear()
    assert main(["speak", "--voice", "owner/other", *flags]) == 2 and "404" in capsys.readouterr().err
