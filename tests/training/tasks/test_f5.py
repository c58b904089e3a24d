"""Fine-tuning F5-TTS, from small random weights."""

import functools
import shutil

import pytest
import soundfile
import torch

import engine
from engine.audio.io.decode import decode
from engine.audio.spec import SAMPLE_RATE
from engine.checkpoints.checkpoint import MODEL, TRAINING
from engine.cli.main import main
from engine.corpus.features import ENERGY, VOCOS_MEL
from engine.jobs.training_jobs import summarise
from engine.models import attention
from engine.models.controls import Controls
from engine.models.f5.model import F5Model
from engine.models.f5.network import F5Network
from engine.models.f5.prompt import Prompt, f5_mel
from engine.models.f5.record import F5_CHECKPOINT
from engine.models.f5.sizes import F5Sizes
from engine.models.f5.weights import F5Weights
from engine.models.registry import open_checkpoint
from engine.runtime.progress import ignore_progress
from engine.runtime.ranks import Ranks
from engine.training.config import load_preset
from engine.training.fast_path import FastPath, choose_path
from engine.training.learner import Learner
from engine.training.loader import first_batch
from engine.training.task import Setup
from engine.training.tasks.f5.objective import _prompt_mels
from engine.training.tasks.f5.task import F5Task
from engine.training.tasks.registry import F5Options, Start
from tests.made_speech import write_dataset
from tests.models.flow.test_flow import attend_segments
from tests.random_models import write_f5

BASE = {"width": 1024, "depth": 22, "num_heads": 16, "expansion": 2, "text_width": 512, "text_depth": 4, "layout": "v1"}
QUICK = {"lr": 1e-3, "warmup_steps": 1, "batch_size": 3, "log_every": 1}


@pytest.fixture
def tune(random_models, train):
    def run(name="", **choices):
        made = train(name, "f5-finetune", **QUICK | choices)
        assert summarise(made).state.status == "finished", summarise(made).state.message
        return made

    return run


def newest(run):
    return run.checkpoints.readable()[-1]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("method", "layout"), [("lora", "v1"), ("whole", "v0")])
def test_a_script_fine_tunes_speaks_and_exports_what_the_makers_package_speaks_alike(
    random_models, workspace, f5_maker, one_speaker, clip, tmp_path, method, layout
):
    start = write_f5(tmp_path / "start", layout=layout)
    settings = QUICK | {"max_steps": 12, "method": method, "judged_takes": 0}
    run = engine.train(one_speaker, name="mine", preset="f5-finetune", init_from=str(start), **settings)
    first, last = (record["val_loss"] for record in run.metrics if "val_loss" in record)
    assert last < 0.97 * first
    assert len(engine.speak("Hello there.", run.voice(consent=True), num_steps=2).samples) > 8000

    out = run.export(tmp_path / "out")
    samples = clip["samples"][: 2 * SAMPLE_RATE]
    soundfile.write(tmp_path / "clip.wav", samples, SAMPLE_RATE, "FLOAT")
    f5_maker("speak", out, tmp_path / "clip.wav", "Most of them. Good night.")
    checkpoint = open_checkpoint(run.checkpoints[-1], ignore_progress, print)
    model = F5Model.of_checkpoint(checkpoint)
    model.network = F5Weights.stored(checkpoint.manifest.model, checkpoint.tensors(MODEL)).network()  # With no kernel.
    prompt = Prompt(f5_mel(torch.from_numpy(samples)).numpy(), "Most of them.", 0.07)
    ours = model.speak(prompt, "Good night.", 70, F5_CHECKPOINT.settled(Controls(seed=5)))
    torch.testing.assert_close(ours, torch.load(out / "sampled.found", weights_only=True), atol=1e-4, rtol=1e-4)


def test_lora_changes_no_pretrained_weight_and_resumes_exactly_without_its_source(tune, tmp_path):
    start = write_f5(tmp_path / "start")
    whole = tune("whole", init_from=str(start), max_steps=4, save_every_steps=2)
    before = open_checkpoint(start, ignore_progress, print)
    pretrained, tuned = before.tensors(MODEL), newest(whole).tensors(MODEL)
    changed = {name for name, value in pretrained.items() if not torch.equal(value, tuned[name])}
    assert changed and all(name.startswith("f5.text_encoder.") for name in changed)
    assert tuned["f5.blocks.1.fc2.lora_up"].any()

    for folder in (start, before.folder):
        shutil.rmtree(folder)
    rest = tune("rest", resume=str(whole.checkpoints.folder_of(2)), max_steps=4, gradient_checkpointing=True)
    for file in (MODEL, TRAINING):
        torch.testing.assert_close(newest(rest).tensors(file), newest(whole).tensors(file), atol=0, rtol=0)


def test_a_run_that_starts_from_lora_begins_with_its_loss(tune):
    first = tune("first", max_steps=3)
    second = tune("second", init_from=str(newest(first).folder), method="whole", max_steps=1)
    assert second.metrics.read()[0]["val_loss"] == pytest.approx(newest(first).manifest.val_loss, rel=1e-4)
    assert not any("lora" in name for name in newest(second).tensors(MODEL))


def test_the_vocabulary_grows_for_a_new_script(tune, made, tmp_path, command):
    data = write_dataset(tmp_path / "both", [*made("hindi"), *made("man", 3)])
    run = tune(data_dir=str(data), max_steps=1, lr=1e-9, samples=True, prompts="नमस्ते दोस्त। | Good day.")
    assert "क" in next(line for line in run.log_tail().splitlines() if "new symbols" in line)
    name = "f5.text_encoder.embedding.weight"
    before, after = (x.tensors(MODEL)[name] for x in (open_checkpoint("f5", ignore_progress, print), newest(run)))
    assert len(after) > len(before) + 50 and torch.allclose(after[: len(before)], before, atol=1e-5)
    assert newest(run).manifest.model["languages"] == ["en", "hi"]
    samples = {path.name: len(decode(path).samples) for path in run.samples_of(1).iterdir()}
    assert samples.keys() == {"en_male_ema.wav", "hi_ema.wav"} and max(samples.values()) < 2 * SAMPLE_RATE


def test_the_shell_exports_an_f5_run_and_overwrites_nothing_of_the_users(train, tune, tmp_path, capsys):
    name = tune(max_steps=1).name
    out = tmp_path / "out"
    assert main(["runs", "export", name, "--out", str(out)]) == main(["runs", "export", name, "--out", str(out)]) == 0
    assert {path.name for path in out.iterdir()} == {"model.safetensors", "vocab.txt", "config.yaml"}
    (out / "vocab.txt").write_text("mine")
    assert main(["runs", "export", name, "--out", str(out)]) == 2 and (out / "vocab.txt").read_text() == "mine"
    assert main(["runs", "export", train("flow", "flow-debug", max_steps=1).name, "--out", str(out)]) == 2
    assert "only Swara reads" in capsys.readouterr().err


def test_it_needs_a_checkpoint_of_its_own_kind(random_models, train):
    with pytest.raises(engine.SwaraError, match="Name one with --init_from"):
        train("", "f5-finetune", init_from="")
    with pytest.raises(engine.SwaraError, match="is a f5 checkpoint, and this run trains flow"):
        train("", "flow-debug", init_from="f5")


@pytest.mark.parametrize(("card_gb", "rank"), [(0, 32), (8, 32), (16, 32), (23.6, 0), (80, 0)])
def test_the_card_chooses_the_method_and_the_forecast_knows_the_size(card_gb, rank):
    start = Start({"sizes": BASE}, card_gb=card_gb)
    assert F5Options().lora_rank(start) == rank and F5Options().needs(start).memory_gb < (card_gb or 8)
    assert F5Options().lora_rank(Start({"sizes": BASE, "lora_rank": 8}, resumes=True, card_gb=card_gb)) == 8
    with torch.device("meta"):
        count = sum(value.numel() for value in F5Network(F5Sizes(**BASE), 2545).parameters())
    assert F5Sizes(**BASE).num_parameters == pytest.approx(count, rel=0.01) and round(count / 1e6) == 337


@pytest.mark.parametrize("gain", [0.05, 2])
def test_a_clips_cached_features_give_the_mels_of_a_prompt(clip, gain):
    samples = gain * clip["samples"]
    found = _prompt_mels(*(torch.from_numpy(feature.of(samples)) for feature in (VOCOS_MEL, ENERGY)))
    expected = f5_mel(torch.from_numpy(samples * max(1, 0.1 / samples.std())))
    assert (found - expected)[expected > -7].abs().max() < 0.02


@pytest.mark.parametrize("method", ["whole", "lora"])
def test_packing_and_the_compilers_convolutions_give_the_plain_loss_and_gradient(
    random_models, workspace, one_speaker, monkeypatch, method
):
    config = load_preset("f5-finetune").changed({"data_dir": str(one_speaker), "method": method, "batch_size": 4})
    origin = open_checkpoint("f5-hindi", ignore_progress, print).manifest.model
    task = F5Task(Setup(config, torch.device("cpu"), None, origin, ignore_progress, print))
    for value in task.network.parameters():
        value.data += 0.02 * torch.randn_like(value)
    objective = task.phases[0].objective
    batch = first_batch(task, config, Ranks.alone(), 4)
    assert not batch.mask.all()

    def loss_and_gradient():
        loss = objective(batch, 1)["flow"] / objective.sizes(batch)["flow"]
        return loss, torch.autograd.grad(loss, list(objective.parameters()))

    plain = loss_and_gradient()
    learner = Learner(task.phases, Ranks.alone(), "fp32", 0, 0.9)
    with monkeypatch.context() as patch:  # What is compiled must trace whole.
        patch.setattr(torch, "compile", functools.partial(torch.compile, backend="eager"))
        torch.compiler.reset()
        assert choose_path(learner, [FastPath(compiled=True)], batch, batch, pytest.fail).compiled
        FastPath().apply(learner)
    objective.flash_attention = True
    monkeypatch.setattr(attention, "varlen_attn", attend_segments)
    monkeypatch.setattr(torch.compiler, "is_compiling", lambda: True)
    torch.testing.assert_close(loss_and_gradient(), plain, rtol=1e-3, atol=1e-4)
