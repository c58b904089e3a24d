"""F5-TTS as a model of Swara's, with small random weights: its files, its prompts and its text."""

import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

import engine
from engine.audio.io.decode import decode
from engine.audio.spec import SAMPLE_RATE
from engine.hub.catalogue import VOCOS
from engine.layers import TimeConv
from engine.models.f5.catalogue import ENGLISH
from engine.models.f5.model import F5Model
from engine.models.f5.prompt import Prompt, count_sounds
from engine.models.f5.vocabulary import Vocabulary
from engine.models.registry import forget_model, open_checkpoint
from engine.models.voice import Reference
from engine.recognition.matching import echo_end_s
from engine.runtime.progress import ignore_progress
from tests.random_models import write_f5

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def community(random_models, workspace, tmp_path):
    """A folder as people publish one: weights and a vocabulary, and no config."""
    folder = write_f5(tmp_path / "मेरा model")
    (folder / "config.yaml").unlink()
    return folder


@pytest.fixture
def asked(monkeypatch):
    """The texts and lengths that the network is asked for."""
    calls = []
    real = F5Model.speak

    def speak(model, prompt, text, num_frames, controls):
        calls.append((text, num_frames * 256 / SAMPLE_RATE))
        return real(model, prompt, text, num_frames, controls)

    monkeypatch.setattr(F5Model, "speak", speak)
    return calls


def opened(name, said=None):
    return open_checkpoint(name, ignore_progress, print if said is None else said.append)


def layout_of(name):
    return opened(name).manifest.model["sizes"]["layout"]


def test_it_clones_is_saved_and_speaks_with_its_controls(random_models, command, clip, tmp_path):
    command("clone", clip["path"], "--name", "Mine", "--consent", "--model", "f5", "--text", clip["text"])
    assert engine.load_voice("Mine").base.kind == "f5"

    def speak(**controls):
        return engine.speak("The garden was full of flowers.", "Mine", **{"num_steps": 2, **controls}).samples

    plain = speak()
    assert np.array_equal(plain, speak()) and np.array_equal(plain, speak(cfg_scale=3))
    assert not any(np.array_equal(plain, speak(**x)) for x in ({"seed": 1}, {"num_steps": 3}, {"cfg_scale": 1}))
    assert len(speak(speed=0.5)) > 1.7 * len(plain)


def test_hindi_is_split_at_the_danda_and_a_take_is_sized_by_its_sounds(random_models, made, asked):
    row = made("hindi")[0]
    voice = engine.clone(row["path"], consent=True, text=row["text"], model="f5-hindi")
    sentence = "आज सुबह हम सब बाज़ार गए और वहाँ से बहुत सारे ताज़े फल और हरी सब्ज़ियाँ ख़रीद कर अपने घर वापस ले आए।"
    sentences = [sentence, sentence.replace("आज", "कल"), row["text"]]
    engine.speak(" ".join(sentences), voice, num_steps=1)
    assert [text for text, _ in asked] == sentences
    assert asked[-1][1] == pytest.approx(len(decode(row["path"]).samples) / SAMPLE_RATE, abs=0.6)
    assert count_sounds("नमस्ते", "hi") == pytest.approx(count_sounds("namaste", "en"), abs=2)  # 18 bytes, and 7.
    assert count_sounds("through", "en") == count_sounds("cat", "en")


def test_a_take_that_is_longer_than_the_model_knows_is_stretched(random_models, clip, asked):
    voice = engine.clone(clip["path"], consent=True, text=clip["text"], model="f5")
    text = " ".join(["extraordinary complications"] * 6 + ["again."])
    slow, usual = (engine.speak(text, voice, num_steps=1, speed=speed).samples for speed in (0.5, 1))
    voice = engine.Voice("slow", voice.base, voice.fitted | {"s_per_sound": np.array(0.13)})
    slowest = engine.speak(text, voice, num_steps=1, speed=0.5).samples
    assert len(slow) > 1.8 * len(usual) and asked[-1][1] < 26 and len(slowest) > 33 * SAMPLE_RATE


def test_a_long_reference_is_cut_at_a_pause_with_just_its_words_and_ends_in_silence(made, hear):
    rows = [*made("woman"), *made("reader")]
    samples = np.concatenate([decode(row["path"]).samples for row in rows])
    prompt = Prompt.of(Reference(samples, " ".join(row["text"] for row in rows), "en"), ignore_progress)
    num_samples = 256 * len(prompt.mels)
    assert 6 < num_samples / SAMPLE_RATE < 12.5 < len(samples) / SAMPLE_RATE and prompt.text.endswith(".")
    assert hear(samples[:num_samples]).split()[-2:] == prompt.text.lower().removesuffix(".").split()[-2:]
    assert prompt.mels[-20:].max() < -11


def test_words_of_the_reference_at_the_start_of_a_take_are_found_and_nothing_else_is(made, hear):
    earlier, wanted = made("man")[:2]
    before, take = (decode(row["path"]).samples for row in (earlier, wanted))
    words = earlier["text"].split(), wanted["text"].split()
    assert echo_end_s(take, *words, "en") == 0
    echoing = np.concatenate([before[len(before) * 2 // 5 :], take])
    start = int(echo_end_s(echoing, *words, "en") * SAMPLE_RATE)
    assert len(echoing) - start == pytest.approx(len(take), abs=0.3 * SAMPLE_RATE) and hear(echoing[start:]) == hear(
        take
    )


def test_symbols_that_the_vocabulary_lacks_are_named(random_models, clip):
    voice = engine.clone(clip["path"], consent=True, text=clip["text"], model="f5")
    with pytest.raises(engine.SwaraError, match="lacks these symbols of the text: é"):
        engine.speak("A café.", voice)
    with pytest.raises(engine.SwaraError, match=r"lacks these symbols of the clip's words: M a b c"):
        engine.clone(clip["path"], consent=True, text=clip["text"], model="f5-hindi")


def test_a_vocabulary_writes_what_it_can_and_grows_without_renumbering():
    vocabulary = Vocabulary(tuple(" .aज़"))
    assert vocabulary.encode("A \u095b।*") == vocabulary.encode("a ज़.") == [3, 1, 4, 5, 2]
    grown = vocabulary.grown(["কা a!"])
    assert grown.symbols == (*vocabulary.symbols, "ক", "া") and grown.encode("a.") == vocabulary.encode("a.")


def test_a_community_checkpoint_speaks_and_its_voice_outlives_its_files(community, command, clip, tmp_path):
    flags = ["--name", "Theirs", "--consent", "--text", clip["text"], "--checkpoint", community / "model.safetensors"]
    command("clone", clip["path"], *flags)
    assert opened(community).folder == opened(community / "model.safetensors").folder
    shutil.rmtree(community)
    forget_model()
    assert len(engine.speak("Hello there.", "Theirs", num_steps=1).samples) > 8000


def test_its_layout_comes_from_its_name_or_config_and_a_guess_is_said(community):
    said = []
    assert opened(community, said).manifest.model["languages"] == ["en"] and "taken for v1" in said[0]
    assert layout_of(f"{community}:v0") == "v0"
    (community / "setting.json").write_text('{"exp_name": "F5TTS_Base"}')
    assert layout_of(community) == "v0" and layout_of(f"{community}:v1") == "v1"
    (community / "train.yaml").write_text("model:\n  arch:\n    pe_attn_head: null\n")
    assert layout_of(community) == "v1"
    (community / "train.yaml").write_text("mel_spec_type: bigvgan")
    with pytest.raises(engine.SwaraError, match="BigVGAN"):
        opened(community)


def test_half_precision_compiled_keys_and_a_vocabulary_from_notepad_give_the_same_model(community):
    expected = opened(community)
    weights = community / "model.safetensors"
    tensors = {key.replace("ema_model.", "ema_model._orig_mod."): x.clone() for key, x in load_file(weights).items()}
    save_file(tensors | {"vocoder._orig_mod.head.out.bias": torch.ones(2)}, weights)
    vocabulary = (community / "vocab.txt").read_text(encoding="utf-8")
    (community / "vocab.txt").unlink()
    (community / "checkpoints").mkdir()
    (community / "checkpoints/vocab.txt").write_bytes(
        (vocabulary[1:] + "\n").replace("\n", " \r\n").encode("utf-8-sig")
    )
    found = opened(community)
    assert (found.weights_hash, found.manifest.model) == (expected.weights_hash, expected.manifest.model)
    save_file({key: value.half() for key, value in tensors.items()}, weights)
    assert F5Model.of_checkpoint(opened(community)).network.output_proj.weight.dtype == torch.float32


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("no vocabulary", "needs the vocab.txt"),
        ("another vocabulary", "has 2 symbols, and the weights were trained with 59"),
        ("cut short", "cut short"),
        ("two files", "Name one file of weights.*model.safetensors, other.safetensors"),
        ("variant", "variant of F5-TTS.*long_skip"),
        ("missing layer", "it has no proj_out.bias"),
        ("code", "cannot be read as weights"),
    ],
)
def test_files_that_cannot_work_are_refused_by_their_cause(community, fault, message):
    name = weights = community / "model.safetensors"
    tensors = {key: value.clone() for key, value in load_file(weights).items()}
    if fault == "no vocabulary":
        (community / "vocab.txt").unlink()
    elif fault == "another vocabulary":
        (community / "vocab.txt").write_text(" \na\n")
    elif fault == "cut short":
        weights.write_bytes(weights.read_bytes()[:-100])
    elif fault == "two files":
        name = shutil.copy(weights, community / "other.safetensors").parent
    elif fault == "variant":
        save_file(tensors | {"ema_model.transformer.long_skip_connection.weight": torch.ones(2)}, weights)
    elif fault == "missing layer":
        save_file({key: value for key, value in tensors.items() if "proj_out.bias" not in key}, weights)
    else:
        torch.save({"ema_model_state_dict": shutil.rmtree}, name := community / "model.pt")
    with pytest.raises(engine.SwaraError, match=message):
        opened(name)


def test_a_checkpoint_on_the_hub_says_its_licence_first_and_then_works_offline(community, hub):
    hub.private = False
    hub.files = {f"run/{path.name}": path.read_bytes() for path in community.iterdir()}
    hub.about = {"cardData": {"license": "cc-by-nc-4.0", "language": ["fr"]}, "createdAt": "2024-11-01T00:00:00.000Z"}
    said = []
    checkpoint = open_checkpoint("someone/french", ignore_progress, lambda line: said.append((line, hub.num_sent)))
    ((line, num_sent),) = said
    assert "licence is cc-by-nc-4.0" in line and num_sent < 1000 < hub.num_sent
    about = checkpoint.manifest.model
    assert (about["sizes"]["layout"], about["languages"], about["base_model"]) == ("v0", ["fr"], "someone/french")
    assert opened("hf://someone/french/run/model.safetensors").weights_hash == checkpoint.weights_hash
    hub.refusal = (503, None, "Down")
    assert opened("someone/french") == checkpoint


def test_the_licence_of_a_named_model_is_shown_before_it_is_fetched(random_weights, model_hub, command, clip):
    for files in (ENGLISH.files, VOCOS):
        model_hub.files |= {name: (random_weights / files.name / name).read_bytes() for name in files.files}
    model_hub.refusal = (403, None, "No")
    refusal = command("clone", clip["path"], "--name", "Mine", "--consent", "--model", "f5")
    assert refusal.index("Its licence is CC BY-NC 4.0") < refusal.index("could not be downloaded")
    model_hub.refusal = None
    said = []
    assert opened("f5", said).manifest.model["base_model"] == "SWivid/F5-TTS" and "CC BY-NC 4.0" in said[0]


def test_a_grouped_convolution_by_shifts_is_torchs():
    conv = TimeConv(32, 32, 31, groups=16)
    x = torch.randn(2, 50, 32)
    expected = conv(x, torch.ones(2, 50))
    torch.testing.assert_close(conv.by_shifts(torch.nn.functional.pad(x, (0, 0, 15, 15))), expected)
