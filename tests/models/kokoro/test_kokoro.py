import dataclasses

import numpy as np
import onnxruntime
import pytest
import torch

from engine.audio.analysis.measures import at_level
from engine.audio.analysis.mel import MelSettings, log_mel
from engine.errors import SwaraError
from engine.hub.catalogue import KOKORO
from engine.models.controls import Controls
from engine.models.kokoro.network.layers import snake
from engine.models.kokoro.rendering import say, whole_frames
from engine.models.kokoro.speaker import Speaker
from engine.models.kokoro.styles import starting_voice
from engine.models.kokoro.utterances import MAX_SYMBOLS, to_utterances
from engine.models.registry import load_model
from engine.text.prepare import prepare_text


@pytest.fixture(scope="module")
def model():
    return load_model()


@pytest.fixture(scope="module")
def export():
    """The published graph in onnxruntime, made to give its rounded durations too."""
    import onnx

    graph = onnx.load(KOKORO.fetch() / "onnx" / "model.onnx")
    (rounding,) = (node for node in graph.graph.node if node.op_type == "Round" and "encoder" in node.name)
    graph.graph.output.append(onnx.ValueInfoProto(name=rounding.output[0]))
    return onnxruntime.InferenceSession(graph.SerializeToString())


@pytest.mark.parametrize(
    ("text", "voice", "speed"),
    [("The staircase groaned, didn't it?", "american-female", 1.0), ("आज मौसम बहुत अच्छा है।", "hindi-male", 1.2)],
)
@pytest.mark.slow
def test_our_modules_agree_with_onnxruntime(model, export, text, voice, speed):
    (utterance,) = to_utterances(text, model.symbols)
    tokens = utterance.tokens
    speaker = Speaker.from_voice(starting_voice(voice))
    styles = speaker.styles_for([tokens], model.network.device)
    feed = {"input_ids": tokens[None].numpy(), "style": styles.cpu().numpy(), "speed": np.float32([speed])}
    theirs, durations = (output.ravel() for output in export.run(None, feed))

    context, (predicted,) = model.network.predict_durations([tokens], styles)
    (prosody,) = model.network.predict_contours(context, [whole_frames(predicted, speed)], styles)
    ours = say(model.network, tokens, prosody, speaker).samples

    assert prosody.durations.tolist() == durations.clip(min=1).tolist()
    assert len(ours) == len(theirs)
    mels = [log_mel(torch.from_numpy(at_level(samples, -23)), MelSettings(floor=1e-3)) for samples in (ours, theirs)]
    assert (mels[0] - mels[1]).abs().mean() < 0.12
    assert (mels[0][1:] - mels[1][:-1]).abs().mean() > 0.2, "the measure must notice a shift of one frame"


def test_the_snakes_own_gradient_is_right():
    x = torch.randn(5, 3, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: snake(x, torch.tensor([0.3, 1.0, 2.5], dtype=torch.float64)), x)


def test_phonemes_past_the_limit_become_more_utterances_and_no_word_is_lost(model):
    words = ["extraordinarily", "भारतीय"] * 50
    utterances = list(to_utterances(" ".join(words), model.symbols))
    assert len(utterances) > 1
    assert max(len(utterance.tokens) for utterance in utterances) <= MAX_SYMBOLS + 2
    assert [text for utterance in utterances for text, _, _ in utterance.words] == words


def test_word_times_are_in_order_and_inside_the_audio(model):
    chunks = prepare_text("We walked home slowly.").chunks
    (rendered,) = model.render(chunks, starting_voice("british-male"), Controls())
    times = [time for word in rendered.words for time in (word.start_s, word.end_s)]
    assert [word.text for word in rendered.words] == ["We", "walked", "home", "slowly."]
    assert times == sorted(times)
    assert times[0] < 0.3 and len(rendered.samples) / 24_000 - 0.3 < times[-1] <= len(rendered.samples) / 24_000


def test_a_voice_fitted_to_other_weights_is_refused(model, cloned):
    foreign = dataclasses.replace(cloned, base=dataclasses.replace(cloned.base, weights_hash="f" * 64))
    with pytest.raises(SwaraError, match="other Kokoro weights"):
        model.render(prepare_text("Hello.").chunks, foreign, Controls())
