import numpy as np
import pytest

from engine.models.controls import Controls
from engine.recognition.matching import align_words
from engine.speech.synthesis import plan_take


@pytest.mark.parametrize(
    "text",
    ["Well, she opened the old box — and found a letter inside.", "कल सुबह हम बाज़ार गए, और ताज़े फल लेकर घर लौटे।"],
)
def test_words_start_when_kokoro_says_that_they_do(text):
    take = plan_take(text, None, None, Controls())
    (rendered,) = take.finished()
    spans = align_words(rendered.samples, [word.text for word in rendered.words], take.text.chunks[0].language)
    errors_s = [abs(start_s - word.start_s) for (start_s, _), word in zip(spans, rendered.words, strict=True)]
    assert np.mean(errors_s) < 0.1 and max(errors_s) < 0.25


@pytest.mark.parametrize("num_samples", [1, 2400, 48_000])
def test_any_audio_gives_every_word_a_span_in_order(num_samples):
    samples = np.random.default_rng(0).normal(0, 0.1, num_samples).astype(np.float32)
    edges = np.ravel(align_words(samples, ["—", "all", "한국어", "…", "42", "bookkeeper's"], "en"))
    assert len(edges) == 12 and (np.diff(edges) >= 0).all() and edges[-1] <= num_samples / 24_000
