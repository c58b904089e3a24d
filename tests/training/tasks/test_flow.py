import shutil

import numpy as np
import pytest
import torch

import engine
from engine.audio.io.decode import decode
from engine.checkpoints.checkpoint import MODEL, TRAINING
from engine.cli.main import main
from engine.jobs.training_jobs import summarise
from engine.models.flow.model import FlowModel
from engine.models.registry import forget_model
from engine.models.vocoder import DISTANCES, load_vocoder
from engine.models.voice import Consent
from engine.storage.workspace import shipped
from engine.training.runs.folder import list_runs
from engine.upkeep.removing import remove_run
from engine.voices import library
from engine.voices.cloning import save_trained_voice


@pytest.fixture(scope="module")
def two_languages(one_speaker, made, tmp_path_factory):
    folder = shutil.copytree(one_speaker, tmp_path_factory.mktemp("data") / "both")
    with (folder / "metadata.csv").open("a", encoding="utf-8") as file:
        for row in [*made("hindi"), *made("woman", 3)]:
            name = shutil.copy(row["path"], folder / f"other {row['path'].name}").name
            print(name, row["text"], row["speaker"], row["language"], row["gender"], sep="|", file=file)
    return str(folder)


def newest(run):
    assert summarise(run).state.status != "failed", summarise(run).state.message
    return run.checkpoints.readable()[-1]


@pytest.mark.slow
def test_the_vocabulary_grows_for_hindi_and_the_checkpoint_speaks_with_its_controls(
    train, two_languages, clip, tmp_path, capsys
):
    def run_command(checkpoint, text, *flags):
        out = str(tmp_path / "a.wav")
        return main(["speak", "--checkpoint", str(checkpoint.folder), "--text", text, "--out", out, *flags])

    def speak(*arguments):
        assert run_command(*arguments) == 0, capsys.readouterr().err
        return decode(tmp_path / "a.wav").samples

    english = newest(train("en", "flow-debug", max_steps=30))
    assert run_command(english, "नमस्ते") == 2 and "trained on en" in capsys.readouterr().err
    run = train("both", "flow-debug", samples=True, data_dir=two_languages, init_from=str(english.folder), lr=1e-9)
    both = newest(run)
    assert "क" in next(line for line in run.log_tail().splitlines() if "new symbols" in line)
    before, after = (checkpoint.tensors(MODEL)["flow.embedding.weight"] for checkpoint in (english, both))
    assert len(after) > len(before) and torch.allclose(after[: len(before)], before, atol=1e-5)
    made = {path.name for path in run.samples_of(both.step).iterdir()}
    assert made == {"alignment.png", "en_female_ema.wav", "en_male_ema.wav", "hi_ema.wav"}

    text = "नमस्ते, how are you?"
    plain = speak(both, text)
    assert np.array_equal(plain, speak(both, text))
    assert len(speak(both, text, "--speed", "0.5")) > 1.5 * len(plain)
    for flags in ("--seed 1", "--num_steps 3", "--cfg_scale 1", "--pitch_shift 4", "--energy_shift -6"):
        assert not np.array_equal(plain, speak(both, text, *flags.split())), flags
    assert not np.array_equal(plain, speak(both, text, "--reference", str(clip["path"]), "--consent"))


def test_the_flow_models_losses_fall_on_clips_that_it_has_not_trained_on(train):
    run = train("", "flow-debug", max_steps=80, batch_size=4, lr=0.01)
    first, *_, last = (record for record in run.metrics.read() if "val_loss" in record)
    for name in ("flow", "sketch", "alignment"):
        assert last[f"val_loss_{name}"] < 0.9 * first[f"val_loss_{name}"], name


def test_a_flow_voice_pins_its_checkpoint_and_says_so_when_that_is_gone(train):
    run = train("", "flow-debug", max_steps=2, seed=7)  # No other run may have these weights.
    name = save_trained_voice(newest(run), "Flow voice", Consent.now())
    assert newest(run).is_pinned and len(engine.speak("Hello.", name).samples)
    with pytest.raises(engine.SwaraError, match="pinned"):
        remove_run(run.name)
    newest(run).pin(False)
    remove_run(run.name)
    forget_model()
    assert run not in list_runs()
    with pytest.raises(engine.SwaraError, match="in none of your runs"):
        engine.speak("Hello.", name)
    library.delete_voice(name)


def test_a_model_that_gives_nan_is_an_error_and_no_file(train, tmp_path, monkeypatch, capsys):
    folder = str(newest(train("", "flow-debug", max_steps=1)).folder)
    monkeypatch.setattr(FlowModel, "speak", lambda _, tokens, *__: (torch.full((40, 80), torch.nan), tokens[0]))
    assert main(["speak", "--checkpoint", folder, "--text", "Hello.", "--out", str(tmp_path / "a.wav")]) == 2
    assert "silence or invalid" in capsys.readouterr().err and not (tmp_path / "a.wav").exists()


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.slow
def test_three_phases_stopped_and_resumed_end_as_one_session_does(train, two_languages, precision):
    settings = {"data_dir": two_languages, "train_vocoder": True, "max_steps": 6, "precision": precision}
    whole = train("whole", "flow-debug", save_every_steps=3, **settings)
    rest = train("rest", "flow-debug", resume=str(whole.checkpoints.folder_of(3)), **settings)
    first, second = (newest(run).tensors(TRAINING) for run in (whole, rest))
    assert all(torch.equal(first[name], second[name]) for name in first)
    assert {"loss_flow", "loss_prosody", "loss_adversarial", "loss_critic"} <= rest.metrics.read()[-2].keys()
    assert bool(newest(rest).manifest.training["scalers"][0]) == (precision == "fp16")


@pytest.mark.slow
def test_gradient_checkpointing_and_loader_workers_change_nothing(train):
    plain = newest(train("plain", "flow-debug", max_steps=3)).tensors(MODEL)
    other = train("other", "flow-debug", max_steps=3, gradient_checkpointing=True, num_workers=1)
    torch.testing.assert_close(newest(other).tensors(MODEL), plain)
    if other.config().num_workers != 1:
        pytest.skip("/dev/shm is too small for a loader worker")


def test_a_flow_run_carries_a_vocoder_which_speaks_only_if_it_validates_better(train, tmp_path):
    preset = 'task = "vocoder"\nbatch_size = 4\nlr = 0.003\nwarmup_steps = 2\n[vocoder]\nwidth = 16\ndepth = 1'
    (tmp_path / "small.toml").write_text(preset)
    run = train("vocoder", str(tmp_path / "small.toml"), max_steps=8)
    first, *_, last = (record["val_loss"] for record in run.metrics.read() if "val_loss" in record)
    assert last < first
    checkpoint = newest(train("flow", "flow-debug", max_steps=1, vocoder_from=str(newest(run).folder)))
    tensors = checkpoint.tensors(MODEL)
    assert torch.equal(tensors["vocoder.gain.weight"], newest(run).tensors(MODEL)["vocoder.gain.weight"])

    def depends_on_the_seed(distances):
        """Griffin-Lim starts from random phases, and the network does not."""
        vocode = load_vocoder(checkpoint.manifest.model, tensors | {DISTANCES: distances}, torch.device("cpu"))
        return not torch.equal(*(vocode(torch.zeros(9, 80), torch.Generator().manual_seed(seed)) for seed in (0, 1)))

    assert depends_on_the_seed(tensors[DISTANCES]) and not depends_on_the_seed(tensors[DISTANCES].flip(0))


def test_a_checkpoint_resumes_under_a_preset_with_another_dropout(train, tmp_path):
    preset = tmp_path / "dropout.toml"
    preset.write_text((shipped("presets") / "flow-debug.toml").read_text().replace("dropout = 0", "dropout = 0.3"))
    first = newest(train("first", "flow-debug", max_steps=1))
    later = train("later", str(preset), max_steps=2, resume=str(first.folder))
    assert later.config().options["dropout"] == 0.3
    assert newest(later).manifest.step == 2
