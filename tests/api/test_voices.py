import dataclasses
import io
import sys

import numpy as np
import pytest
import soundfile
import torch

import swara
from engine.api.voices import audio_files
from engine.audio.io.decode import decode
from engine.evaluation.judges import similarity
from engine.models.voice import fingerprint

pytestmark = pytest.mark.filterwarnings("ignore:There is only")
TONE = (0.5 * np.sin(np.arange(4800) / 10)).astype(np.float32)


@pytest.mark.parametrize(
    "samples",
    [
        TONE.astype(np.float64),
        (TONE * 2**15).astype(np.int16),
        (TONE * 2**31).astype(np.int32),
        (TONE * 2**7 + 2**7).astype(np.uint8),
        (TONE * 2**15).astype(int).tolist(),
        np.stack([TONE, TONE]),
        np.stack([TONE, TONE], axis=1),
        torch.tensor(TONE, requires_grad=True)[None, None],
        torch.tensor(TONE).bfloat16(),
        torch.tensor(np.stack([TONE, TONE]) * 2**15).short(),
    ],
)
def test_samples_of_any_kind_are_the_same_sound(samples):
    with audio_files((samples, np.int64(16_000))) as (path,):
        recording = decode(path, None)
    assert recording.sample_rate == 16_000 and np.allclose(recording.samples, TONE, atol=0.01)
    assert not path.exists()


@pytest.mark.parametrize(
    ("audio", "message"),
    [
        ((np.zeros((100, 100)), 24_000), r"shape \(100, 100\)"),
        ((TONE.astype(complex), 24_000), "integers or floats"),
        (([[1, 2], [3]], 24_000), "integers or floats"),
        ((TONE, 24), "The rate of clip 1 is 24"),
        ((TONE, float("nan")), "The rate of clip 1 is nan"),
        ((TONE * np.nan, 24_000), "not numbers"),
        ((TONE[:0], 24_000), "clip 1 holds no sound"),
        (io.StringIO("words"), "mode 'rb'"),
        (io.BytesIO(), "clip 1 is empty"),
    ],
)
def test_audio_that_is_no_audio_is_refused(audio, message):
    with pytest.raises(swara.SwaraError, match=message):
        swara.detect_watermark(audio)


def test_a_path_a_file_and_samples_give_the_same_voice(toy_model, clip):
    written = io.BytesIO()
    written.write(clip["path"].read_bytes())  # Its position is left at the end.
    clips = [clip["path"], written, soundfile.read(clip["path"], dtype="int16")]
    first, *others = (swara.clone(x, consent=True, text=clip["text"], model="hummer").reference for x in clips)
    assert all(np.array_equal(first.samples, other.samples) for other in others)


def test_refining_trains_on_the_clip_and_saves_what_it_made(workspace, clip, cloned, monkeypatch):
    from engine.training.tasks.finetune import refining

    refine = refining.refine_voice
    monkeypatch.setattr(refining, "refine_voice", lambda *arguments: refine(*arguments, max_steps=2))
    voice = swara.clone((clip["samples"], 24_000), consent=True, text=clip["text"], refine=True, name="Fine")
    assert set(voice.fitted) > set(cloned.fitted)
    assert fingerprint(swara.load_voice("fine")) == fingerprint(voice)


def test_a_saved_file_holds_the_whole_voice_and_replaces_no_file_of_the_users(workspace, cloned, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cloned.save("me.safetensors")
    for name in ("me", "me.safetensors", tmp_path / "me.safetensors"):
        assert np.array_equal(swara.load_voice(name).reference.samples, cloned.reference.samples)
    swara.save_voice(swara.load_voice("british-male"), "me")
    assert swara.load_voice("me").reference is None  # The library comes first.

    (tmp_path / "model.safetensors").write_bytes(b"a model")
    for path, message in (("model.safetensors", "did not write"), ("me", "save_voice"), (3, "path is 3")):
        with pytest.raises(swara.SwaraError, match=message):
            cloned.save(path)


def test_a_voice_is_renamed_deleted_and_restored(workspace, cloned):
    swara.save_voice(cloned, "me")
    with pytest.raises(swara.SwaraError, match="add replace=True"):
        swara.save_voice(cloned, "ME")
    swara.set_aliases("me", "Alloy")
    assert swara.rename("voice", "me", "you") == "you"
    assert dataclasses.astuple(swara.list_voices()[0]) == ("you", "saved", ["alloy"], None)
    with pytest.warns(UserWarning, match="alloy"):
        swara.delete("voice", "you")
    assert [(item.name, item.kind) for item in swara.list_bin()] == [("you", "voice")]
    assert fingerprint(swara.load_voice(swara.restore("you").name)) == fingerprint(cloned)


def test_a_voice_shows_itself_with_its_name_and_words_as_text(cloned):
    reference = dataclasses.replace(cloned.reference, transcript="<i>Hi</i>")
    voice = dataclasses.replace(cloned, name="<b>", reference=reference)
    assert repr(voice).startswith("<Voice '<b>': kokoro, from ") and len(repr(voice)) < 60
    html = voice._repr_html_()
    assert "<audio" in html and "&lt;i&gt;Hi" in html and "<b>" not in html


def test_a_clone_scores_above_another_voice_with_the_same_recording(judges, cloned):
    other = dataclasses.replace(swara.load_voice("american-male"), reference=cloned.reference)
    close, far = swara.score(cloned), swara.score(other)
    assert 1 >= close.share > 0.6 and 0.3 > far.share >= 0
    assert "Clone 10 to 30 s" in close.advice


def test_scoring_says_what_it_lacks(cloned, monkeypatch):
    with pytest.raises(swara.SwaraError, match="holds no recording"):
        swara.score("british-male")
    monkeypatch.setitem(sys.modules, "resemblyzer", None)
    similarity._load_resemblyzer.cache_clear()
    with pytest.raises(swara.SwaraError, match=r"needs a speaker judge.*requirements-judges\.txt"):
        swara.score(cloned)


def test_a_voice_in_memory_is_published(toy_model, workspace, hub):
    assert "owner/runs, which is private" in swara.publish(swara.load_voice("low-hum"), "owner/runs")
    assert fingerprint(swara.load_voice("owner/runs")) == fingerprint(swara.load_voice("low-hum"))
