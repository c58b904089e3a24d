"""Pocket TTS and OmniVoice, through their makers' own classes with small random weights."""

import dataclasses
import json
import re
import shutil
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import constants

import engine
from engine.audio.io.decode import decode
from engine.audio.spec import SAMPLE_RATE
from engine.cli.main import main
from engine.errors import SwaraError
from engine.evaluation.systems import model_system
from engine.jobs.voice_jobs import speak_preview
from engine.models import registry
from engine.models.controls import Controls
from engine.models.excerpt import excerpt_of
from engine.models.omnivoice.model import MAX_PROMPT_S, Prompt
from engine.models.voice import Reference
from engine.runtime.progress import ignore_progress
from engine.speech.synthesis import plan_take
from engine.text.prepare import Chunk
from engine.voices import library
from engine.voices.cloning import clone_voice
from engine.voices.reference import prepare_reference

pytestmark = pytest.mark.filterwarnings("ignore:There is only", "ignore:The take of")
each_model = pytest.mark.parametrize("name", ["pocket", "omnivoice"])
LONG = "The morning train was late again, so we walked along the river and talked about the long summer holidays."


def clone(name, samples, text, language="en"):
    reference = Reference(samples, text, language)
    return clone_voice(reference, "random", None, ignore_progress, model=registry.MODELS[name])


def render(voice, **controls):
    chunk = Chunk("Good day.", "Good day.", "en", "sentence")
    return registry.load_model(voice.base).render([chunk], voice, Controls(**controls))[0].samples


def refusal(capsys, *arguments):
    """Run a command that must exit 2 with one sentence, and return that."""
    assert main(list(map(str, arguments))) == 2
    sentence = capsys.readouterr().err.splitlines()[-1]
    assert sentence.startswith("swara: ") and ". " not in sentence
    return sentence


@each_model
def test_a_saved_voice_speaks_a_chapter_with_subtitles_in_a_new_process(name, random_models, clip, swara, tmp_path):
    assert main(["clone", str(clip["path"]), "--name", "A", "--consent", "--text", clip["text"], "--model", name]) == 0
    assert library.load_voice("A").base.kind == name
    files = ["--out", tmp_path / "a.wav", "--subtitles", tmp_path / "a.srt"]
    done = swara("speak", "--voice", "A", "--text", f"It costs $5. {LONG}", *files)
    assert done.returncode == 0, done.stderr
    cues = [block.split("\n", 2) for block in (tmp_path / "a.srt").read_text().strip().split("\n\n")]
    assert len(cues) == 3 and " ".join(text for *_, text in cues).split() == f"It costs $5. {LONG}".split()
    times = [time for _, row, _ in cues for time in row.split(" --> ")]
    assert times == sorted(times)
    assert float(times[-1][-6:].replace(",", ".")) <= decode(tmp_path / "a.wav").duration_s


@each_model
def test_the_sound_follows_the_seed_and_the_voice_even_once_exported(name, random_models, clip, workspace, tmp_path):
    voice = clone(name, clip["samples"], clip["text"])
    generator_before = torch.get_rng_state()
    first = render(voice)
    assert torch.equal(torch.get_rng_state(), generator_before)
    assert not np.array_equal(first, render(voice, seed=1))
    assert not np.array_equal(first, render(clone(name, clip["samples"][::-1].copy(), "Other words were said here.")))
    library.save_voice(voice)
    with pytest.raises(SwaraError, match="could be rebuilt"):
        library.export_voice("random", tmp_path)
    imported = library.load_voice(library.import_voice(library.export_voice("random", tmp_path, with_reference=True)))
    assert np.array_equal(first, render(imported))


@each_model
def test_speed_changes_the_length_without_a_warning(name, random_models, clip):
    voice = clone(name, clip["samples"], clip["text"])
    takes = [plan_take(LONG, voice, None, Controls(speed=speed)) for speed in (1.0, 0.5)]
    usual, slow = (len(next(take.finished()).samples) for take in takes)
    assert slow / usual == pytest.approx(2, rel=0.1) and takes[1].warnings == ()


@each_model
def test_a_damaged_voice_or_one_of_other_weights_is_refused(name, random_models, clip):
    voice = clone(name, clip["samples"], clip["text"])
    for fitted in ({}, {key: value + 100 for key, value in voice.fitted.items()}):
        with pytest.raises(engine.SwaraError, match="damaged"):
            render(dataclasses.replace(voice, fitted=fitted))
    with pytest.raises(engine.SwaraError, match="other weights"):
        render(dataclasses.replace(voice, base=dataclasses.replace(voice.base, weights_hash="0" * 64)))


def test_one_large_model_is_in_memory_and_the_other_comes_back(random_models, clip):
    pocket = clone("pocket", clip["samples"], None)
    first = render(pocket)
    (network,) = (weakref.ref(model.tts) for model in registry._resident.values())
    clone("omnivoice", clip["samples"], clip["text"])
    assert network() is None
    assert np.array_equal(first, render(pocket)) and len(registry._resident) == 1


def test_a_take_that_stays_too_short_is_reported(random_models, clip, workspace, tmp_path, capsys):
    voice = clone("pocket", clip["samples"], None)  # With random weights, it stops as soon as it may.
    with pytest.warns(UserWarning, match="may skip words .the best of 3 takes"):
        engine.speak(LONG, voice)
    with pytest.warns(UserWarning, match="may skip words"):  # This time from the cache.
        engine.speak(LONG, voice)
    path = library.save_voice(voice)
    assert main(["speak", "--voice", str(path), "--text", LONG, "--out", str(tmp_path / "a.wav"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["warnings"][0].startswith("Sentence 1 may skip words")


def test_pocket_refuses_hindi_before_it_loads_and_previews_a_hindi_speaker_in_english(random_models, clip, capsys):
    flags = ["--model", "pocket", "--reference", clip["path"], "--consent", "--out", "a.wav"]
    assert "Pocket TTS was trained on en" in refusal(capsys, "speak", "--text", "नमस्ते।", *flags)
    assert not registry._resident
    assert list(speak_preview(clone("pocket", clip["samples"], "नमस्ते।", "hi"), ignore_progress))


def test_importing_pocket_leaves_the_threads_alone(random_models, python):
    program = (
        "import torch; from engine.models.registry import MODELS; torch.set_num_threads(2);"
        "MODELS['pocket'].extra.require('It'); print(torch.get_num_threads())"
    )
    assert python("-c", program).stdout == "2\n"


def test_omnivoice_gets_spoken_forms_and_never_fetches_a_recogniser_of_its_own(random_models, clip):
    assert Prompt.from_voice(clone("omnivoice", clip["samples"], "I read 42 books")).text == "I read forty-two books."
    with pytest.raises(engine.SwaraError, match="with its transcript typed"):
        clone("omnivoice", clip["samples"], None)


def test_omnivoices_prompt_is_cut_between_words(made, hear):
    rows = made("man")
    samples = np.concatenate([decode(row["path"]).samples for row in rows])
    excerpt, text = excerpt_of(
        Reference(samples, " ".join(row["text"] for row in rows), "en"), MAX_PROMPT_S, "", ignore_progress
    )
    assert len(samples) / SAMPLE_RATE > MAX_PROMPT_S >= len(excerpt) / SAMPLE_RATE > 5
    assert hear(excerpt).split()[-2:] == re.findall(r"\w+", text.lower())[-2:]


def test_a_korean_clip_keeps_its_transcript_and_both_omnivoice_and_kokoro_clone_it(random_models, rows):
    row = rows("ko")[0]
    reference = prepare_reference([row["path"]], row["text"]).reference
    assert (reference.transcript, reference.language) == (row["text"], "ko")
    assert prepare_reference([row["path"]], rows("ko")[1]["text"]).reference.transcript is None
    voice = clone("omnivoice", reference.samples, reference.transcript, "ko")
    take = plan_take("안녕하세요. 반갑습니다.", voice, None, Controls())
    assert [piece.chunk.language for piece in take.pieces()] == ["ko", "ko"]
    assert list(speak_preview(clone("kokoro", reference.samples, reference.transcript, "ko"), ignore_progress))


@each_model
def test_the_check_fails_on_random_weights(name, random_models, clip, capsys):
    flags = ["--reference", str(clip["path"]), "--consent", "--text", clip["text"], "--json"]
    assert main(["models", "check", name, *flags]) == 1
    result = json.loads(capsys.readouterr().out)
    assert not result["ok"] and result["wer"] > 0.9 and result["problems"]


def test_the_check_passes_on_kokoro(judges, capsys):
    assert main(["models", "check", "kokoro", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["wer"] < 0.05 and result["similarity"] > 0.8 and result["real_time_factor"] > 0


@each_model
def test_a_missing_package_gives_the_command_that_installs_it(name, clip, workspace, monkeypatch, capsys):
    extra = registry.MODELS[name].extra
    monkeypatch.setitem(sys.modules, extra.module, None)
    assert extra.install_command in refusal(capsys, "clone", clip["path"], "--name", "A", "--consent", "--model", name)
    assert main(["models", "list", "--json"]) == 0
    (listed,) = (model for model in json.loads(capsys.readouterr().out) if model["name"] == name)
    assert not listed["ready"] and extra.install_command in listed["notices"][0]


@each_model
def test_offline_the_folder_for_the_weights_is_named(name, random_weights, model_hub, monkeypatch, capsys):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    sentence = refusal(capsys, "models", "check", name)
    assert "HF_HUB_OFFLINE" in sentence and str(registry.MODELS[name].weights.own_folder) in sentence


@pytest.mark.parametrize("answer", [(401, "GatedRepo", "Log in."), (403, "GatedRepo", "Ask."), (403, None, "No.")])
def test_gated_weights_give_the_page_and_the_log_in(answer, random_weights, model_hub, clip, tmp_path, capsys):
    model_hub.refusal = answer
    flags = ["--model", "pocket", "--reference", clip["path"], "--consent", "--out", tmp_path / "a.wav"]
    sentence = refusal(capsys, "speak", "--text", "Hello.", *flags)
    assert "https://huggingface.co/kyutai/pocket-tts " in sentence and "hf auth login" in sentence
    assert not (tmp_path / "a.wav").exists()


@each_model
def test_weights_that_were_cut_off_are_a_plain_error_and_another_system(name, random_models, tmp_path, monkeypatch):
    whole = model_system(name)
    monkeypatch.setenv("SWARA_MODELS", str(shutil.copytree(random_models, tmp_path / "models")))
    weights = registry.MODELS[name].weights.own_folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:1000])
    assert model_system(name).fingerprint != whole.fingerprint
    with pytest.raises(engine.SwaraError, match="may be damaged"):
        registry.load_pretrained(registry.MODELS[name])


def test_the_commands_that_install_the_extras_agree_with_their_files():
    lines = {line for path in Path(__file__).parents[2].glob("requirements-*.txt") for line in path.read_text().split()}
    assert {registry.MODELS[name].extra.requirement for name in ("pocket", "omnivoice")} <= lines
