import io
import itertools
import json
from pathlib import Path

import numpy as np
import pytest

from engine.audio.io.decode import decode
from engine.audio.spec import SAMPLE_RATE
from engine.cli.main import main
from engine.corpus.features import MEL
from engine.corpus.loading.batches import load_batches
from engine.corpus.loading.sampler import Batching, Item
from engine.corpus.long_recordings.options import WindowOptions
from engine.corpus.long_recordings.recordings import open_recordings
from engine.corpus.long_recordings.windows import SpanReader, WindowReader

pytestmark = pytest.mark.usefixtures("workspace")


@pytest.fixture(scope="module")
def chapter(long_list):
    return decode(Path(json.loads(long_list.read_text())["local_filepath"])).samples


def listed(*records):
    path = records[0]["local_filepath"].with_suffix(".jsonl")
    path.write_text("\n".join(json.dumps(record, default=str) for record in records), encoding="utf-8-sig")
    return open_recordings(str(path))


@pytest.mark.parametrize(("container", "codec"), [("ogg", "libopus"), ("flac", "flac"), ("mp3", "libmp3lame")])
def test_a_window_matches_a_full_decode_and_reads_little_of_the_file(
    chapter, write_media, container, codec, monkeypatch
):
    path = write_media(chapter[: 100 * SAMPLE_RATE], f"long.{container}", container, codec)
    whole = decode(path).samples
    reader = WindowReader(listed({"local_filepath": path}), WindowOptions(2.0, 2.0))
    slots = [
        Item(slot, 0, place) for slot, place in ((0, 0.0), (0, 0.6), (3, 0.123), (20, 0.5), (31, 0.77), (49, 0.99))
    ]
    windows = reader[slots]
    assert 0 < windows.mask[:, 0].sum() < len(slots) and windows.mask[:, reader.context_samples :].all()
    for start, samples, mask in zip(windows.starts, windows.samples.numpy(), windows.mask.numpy(), strict=True):
        expected = whole[start + reader.target_samples - mask.sum() : start + reader.target_samples]
        assert np.std(samples[mask] - expected) < 0.01 * np.std(expected) and not samples[~mask].any()

    class Counted(io.FileIO):
        total = 0

        def read(self, size=-1):
            Counted.total += len(data := super().read(size))
            return data

    monkeypatch.setattr(Path, "open", lambda path, mode: Counted(path))
    reader[slots[-1:]]
    assert 0 < Counted.total < 0.6 * path.stat().st_size


def test_windows_have_their_own_text_and_never_repeat(long_list):
    recordings = open_recordings(str(long_list))
    reader = WindowReader(recordings, WindowOptions(15.0, 3.0), 16_000)
    segments = recordings.segments(1)
    by_rank = [itertools.islice(reader.batches(Batching(4, rank=rank, world_size=2)), 12) for rank in (0, 1)]
    batches = [*load_batches(reader, by_rank[0], num_workers=0), *load_batches(reader, by_rank[1], num_workers=2)]
    windows = [window for batch in batches for window in zip(batch.starts, batch.texts, batch.mask[:, 0], strict=True)]
    assert len({start for start, _, _ in windows}) == len(windows) > 60
    assert 0.02 < np.mean([not text for _, text, _ in windows]) < 0.25
    assert 0.35 < np.mean([bool(has_context) for _, _, has_context in windows]) < 0.65
    for start, text, _ in windows:
        inside = [
            words for first, last, words in segments if first - start / 16_000 >= 0 and last - start / 16_000 <= 15
        ]
        assert text in ("", " ".join(["[read, male]", *inside]))
    capped = WindowReader(recordings, WindowOptions(max_tokens=150, text_dropout=0.0))[[Item(1, 0, 0.3)]]
    assert 12 <= capped.tokens.shape[1] == len(capped.texts[0]) <= 150


def test_a_short_recording_is_padded_and_bad_lines_are_listed(clip, write_wav):
    good = write_wav(clip["samples"], "a.wav")
    other = write_wav(clip["samples"], "b.wav")
    recordings = listed(
        {"local_filepath": good, "duration_s": 999, "text_aligned": [{"start": 0, "end": "2.5", "text": "Hi."}]},
        {"local_filepath": "gone.wav", "text_aligned": []},
        {"local_filepath": other, "text_aligned": [[0, 2500, "In milliseconds."]]},
        {"local_filepath": other, "text_aligned": [[0, "Hi."]]},
    )
    causes = ("line 2: The audio file 'gone.wav'", "line 3: A segment runs", "line 4: text_aligned has")
    assert all(cause in row for cause, row in zip(causes, recordings.left_out(), strict=True))
    window = WindowReader(recordings, WindowOptions(text_dropout=0.0))[[Item(0, 0, 0.9)]]
    assert window.samples.shape == (1, 60 * SAMPLE_RATE) and window.texts == ["Hi."]
    assert window.mask[0].nonzero()[:, 0].tolist() == [30 * SAMPLE_RATE + n for n in range(len(clip["samples"]))]


def test_training_windows_lie_on_segment_boundaries_apart_from_the_held_out(long_list):
    reader = SpanReader(open_recordings(str(long_list)), [MEL], 20.0)
    starts, ends, _ = zip(*reader.recordings.segments(1), strict=True)
    assert all(a in starts and b in ends and b - a <= 20 for _, a, b in reader.spans.tolist())
    selection = reader.select()
    train, held_out = (reader.spans[clips["id"]].tolist() for clips in (selection.train, selection.validation))
    assert all(b <= c or d <= a for _, a, b in train for _, c, d in held_out)
    batch = reader[[Item(0, 0, 0.5), Item(3, 0, 0.5)]]
    is_own_reference = (batch.loss_mask != batch.features["mel"].mask).any(dim=1)
    assert is_own_reference.tolist() == [True, False]


def test_the_loader_benchmark_times_each_encoder(long_list, tiny_codec, capsys, monkeypatch):
    monkeypatch.setattr("psutil.cpu_count", lambda logical: 1)
    flags = ["--model", str(tiny_codec("encodec")), "--seconds", "0.1", "--target_s", "1", "--context_s", "1"]
    assert main(["bench", "loader", "--data_dir", str(long_list), *flags, "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    encoded = {trial["encoder"]: trial["stages_ms"].get("encoding", 0) > 0 for trial in report["trials"]}
    assert encoded == {"": False, "mel": True, "codec": True, "wav2vec2": True}
    assert report["recommended_workers"] in (0, 1)
