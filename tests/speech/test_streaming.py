import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import engine
from engine.evaluation.judges.error_rates import word_error_rate
from engine.models.controls import Controls
from engine.models.kokoro.styles import starting_voice
from engine.models.protocol import Rendered
from engine.models.registry import load_model
from engine.speech.synthesis import ChunkCache, plan_take
from engine.text.prepare import prepare_text


@pytest.fixture
def rendered(monkeypatch):
    """The batches of text that reach the real model."""
    model, batches = load_model(), []
    render = model.render

    def watched(chunks, *rest):
        batches.append([chunk.spoken for chunk in chunks])
        return render(chunks, *rest)

    monkeypatch.setattr(model, "render", watched)
    return batches


def test_a_stream_starts_with_a_short_part_and_makes_each_when_it_is_asked_for(rendered, hear):
    text = "When the rain had stopped at last, we put on our coats and walked down to the little harbour."
    parts = engine.stream(text)
    assert rendered == []
    first = next(parts)
    assert rendered == [["When the rain had stopped at last,"]]
    assert word_error_rate([text], [hear(np.concatenate([part.samples for part in (first, *parts)]))], "en") <= 0.1


def test_a_stream_refuses_bad_text_before_it_is_read():
    with pytest.raises(engine.SwaraError, match="nothing to speak"):
        engine.stream("...")


@given(st.lists(st.sampled_from(["so", "river", "tomorrow,", "नदी", "no.", "Then", "and", "why?"]), min_size=1))
def test_a_quick_start_loses_no_word_and_grows_with_what_can_already_play(words):
    text = " ".join(words * 8)
    quick, plain = ([chunk.spoken for chunk in prepare_text(text, quick_start=q).chunks] for q in (True, False))
    assert " ".join(quick) == " ".join(plain)
    assert len(quick[0]) <= 70
    assert all(len(quick[n]) <= max(30, 3 * len("".join(quick[:n]))) for n in range(1, len(quick)))


def test_only_what_changed_is_rendered_again(rendered):
    voice = starting_voice("british-female")
    before = [part.samples for part in engine.stream("Red. Green. Blue.", voice)]
    rendered.clear()
    after = [part.samples for part in engine.stream("Red. Pink. Blue.", dataclasses.replace(voice, name="Renamed"))]
    assert rendered == [["Pink."]]
    assert np.array_equal(before[0], after[0]) and np.array_equal(before[2], after[2])

    engine.speak("Red.", voice, speed=1.5)
    engine.speak("Red.", starting_voice("british-male"))
    assert rendered[1:] == [["Red."], ["Red."]]


def test_batches_start_at_one_chunk_and_keep_the_order(rendered, monkeypatch):
    monkeypatch.setattr(load_model(), "batch_size", 2)
    cache = ChunkCache()
    (known,) = plan_take("Two.", None, None, Controls(), cache=cache).pieces()
    pieces = list(plan_take("One. Two. Three. Four. Five.", None, None, Controls(), cache=cache).pieces())
    assert rendered[1:] == [["One."], ["Three."], ["Four.", "Five."]]
    assert [piece.words[0].text for piece in pieces] == ["One.", "Two.", "Three.", "Four.", "Five."]
    assert np.array_equal(pieces[1].samples[:5000], known.samples[:5000])


def test_a_full_cache_forgets_and_never_returns_other_audio():
    cache = ChunkCache(max_bytes=1000)
    for number in range(3):
        cache.put(number, Rendered(np.full(100, number, np.float32), ()))
    assert cache.get(0) is None and cache.get(1) is None
    assert cache.get(2).samples.tolist() == [2] * 100
