import dataclasses
from unittest import mock

import numpy as np
import pytest
import torch

import engine
import swara
from engine.errors import SwaraError
from engine.models.controls import Controls
from engine.models.kokoro.network.adapter import adapt, new_adapter
from engine.models.kokoro.speaker import Speaker
from engine.models.registry import check_voice, load_model
from engine.models.voice import read_voice
from engine.runtime.progress import ignore_progress
from engine.speech.synthesis import plan_take
from engine.training.runs.folder import Run
from engine.training.tasks.finetune import refining
from engine.training.tasks.finetune.objective import choose_frames
from engine.training.tasks.finetune.refining import refine_voice
from engine.training.tasks.finetune.task import with_gentler_filter
from engine.voices import library


@pytest.mark.filterwarnings("ignore:There is only")
def test_a_refined_voice_is_small_speaks_and_leaves_other_voices_as_they_were(rows, workspace, tmp_path, hear):
    # A real speaker, since Kokoro has next to nothing to learn from its own speech.
    row = next(row for row in rows("en_ljspeech") if row["path"].stem == "LJ001-0004")
    cloned = engine.clone(row["path"], consent=True, text=row["text"])
    plain = plan_take("Good night.", cloned, None, Controls())
    before = next(plain.pieces()).samples
    untyped = dataclasses.replace(cloned.reference, transcript=None)
    voice = refine_voice(untyped, "Fine", cloned.consent, tmp_path, ignore_progress, max_steps=6)
    first, last = (record for record in Run(tmp_path).metrics.read() if "val_loss" in record)
    assert last["val_loss"] < first["val_loss"]
    assert last["val_loss_features"] < 0.98 * first["val_loss_features"]
    assert library.save_voice(voice).stat().st_size < 6e6
    assert hear(engine.speak("Good night.", "Fine").samples) == "good night"
    assert np.array_equal(next(plain.pieces()).samples, before)

    fitted = dict(voice.fitted)
    learned = {name.removeprefix("change.generator.") for name, value in fitted.items() if value.any()}
    assert {"resblocks.2.convs1.0.up", "resblocks.3.adain1.0.fc.shift"} <= learned
    assert not {"resblocks.3.convs1.0.up", "noise_res.0.adain1.0.fc.shift"} & learned
    del fitted["change.trunk.encode.conv1.down"]
    with pytest.raises(SwaraError, match="damaged"):
        check_voice(dataclasses.replace(voice, fitted=fitted))


@pytest.mark.parametrize(("was_cleaned", "num_steps", "kept_share"), [(False, 155, 0.8), (True, 85, 0.6)])
def test_a_saved_voice_whose_clip_was_cleaned_is_refined_less(
    cloned, workspace, tmp_path, monkeypatch, was_cleaned, num_steps, kept_share
):
    reference = dataclasses.replace(cloned.reference, was_cleaned=was_cleaned)
    saved = read_voice(library.save_voice(dataclasses.replace(cloned, name="Saved", reference=reference)))
    with mock.patch.object(refining, "train"), pytest.raises(SwaraError, match="no usable step"):
        refine_voice(saved.reference, "a", None, tmp_path / "planned", ignore_progress)
    assert Run(tmp_path / "planned").config().max_steps == num_steps

    monkeypatch.setattr(refining, "enrol", lambda *arguments: arguments[-1])
    with mock.patch.object(Speaker, "part_way_from", autospec=True, side_effect=Speaker.part_way_from) as keep:
        refine_voice(saved.reference, "a", None, tmp_path / "run", ignore_progress, max_steps=1)
    assert keep.call_args.args[-2] == kept_share
    assert Run(tmp_path / "run").config().task_options().prosody != was_cleaned


def test_half_of_a_training_halves_what_each_change_adds():
    start = Speaker(torch.ones(510, 256))
    trained = Speaker(
        3 * start.styles, adapter={name: torch.ones(2, 2) for name in ("prosody.shift", "a.shift", "b.down", "b.up")}
    )
    half = trained.part_way_from(start, 0.5, 0.25)
    assert (half.styles[:, :128] == 2).all() and (half.styles[:, 128:] == 1.5).all()
    assert (half.adapter["prosody.shift"] == 0.25).all() and (half.adapter["a.shift"] == 0.5).all()
    assert (half.adapter["b.down"] @ half.adapter["b.up"] == 1).all()


def test_a_long_fine_tune_has_a_gentler_filter_which_its_voice_file_keeps(cloned):
    def speak(speaker, strength):
        return swara.speak("Hello.", dataclasses.replace(cloned, fitted=speaker.to_fitted()), strength=strength).samples

    speaker = Speaker.from_voice(cloned)
    assert with_gentler_filter(speaker, 155) is speaker
    assert speak(with_gentler_filter(speaker, 900), 1.0) == pytest.approx(speak(speaker, 0.6), abs=1e-3)


def test_refining_needs_a_transcript_or_words_that_can_be_made_out(cloned, tmp_path):
    one_word = dataclasses.replace(cloned.reference, transcript=None, samples=cloned.reference.samples[:12_000])
    with pytest.raises(SwaraError, match="transcript"):
        refine_voice(one_word, "a", None, tmp_path, ignore_progress)


def test_a_lora_term_is_a_change_of_the_kernel(monkeypatch):
    monkeypatch.setenv("SWARA_KERNEL", "off")
    network = load_model().network
    generator = torch.Generator().manual_seed(0)
    adapter = new_adapter(network, 3, generator)
    down = adapter["trunk.encode.conv2.down"]
    up = adapter["trunk.encode.conv2.up"].normal_(generator=generator)
    layer = network.trunk.encode.conv2
    x = torch.randn(1, 9, 1024, generator=generator)
    kernel = layer.weight + torch.einsum("ikr,ro->oik", down, up)
    wanted = torch.nn.functional.conv1d(x.mT, kernel, layer.bias, padding=1).mT
    assert torch.allclose(adapt(network, adapter).trunk.encode.conv2(x), wanted, atol=1e-3)


def test_training_never_draws_a_held_out_frame():
    scored = torch.ones(400, dtype=torch.bool)
    scored[100:200] = False
    drawn = torch.cat([choose_frames(scored, 144, torch.Generator().manual_seed(seed)) for seed in range(200)])
    assert drawn.unique().tolist() == scored.nonzero()[:, 0].tolist()
