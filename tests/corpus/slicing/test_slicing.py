import hashlib
import itertools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.audio.analysis.activity import find_speech
from engine.audio.analysis.measures import frame_levels_db, is_clipped, speech_level_db
from engine.audio.io.decode import decode
from engine.cli.main import main
from engine.corpus import edits
from engine.corpus.importing.sources import open_dataset
from engine.corpus.queries import kept_clips
from engine.corpus.slicing.slicer import MAX_CLIP_S, MIN_CLIP_S, SliceOptions, choose_clips, slice_recordings
from engine.errors import Cancelled, SwaraError
from engine.evaluation.judges.error_rates import word_error_rate

CHAPTER = "speech/long/audio/1272-135031_joined.flac"


def loud_share_kept(samples, clips):
    """The share of loud 20 ms frames that lie in a clip. It owes nothing to the speech detector."""
    times = np.flatnonzero(frame_levels_db(samples) > speech_level_db(samples) - 12) / 50 + 0.01
    return np.mean([any(start <= time <= end for start, end in clips) for time in times])


@given(st.lists(st.tuples(st.floats(0.1, 4), st.floats(0.1, 25)), min_size=1, max_size=8))
def test_clips_hold_all_the_speech_never_overlap_and_are_never_too_long(pattern):
    speech = np.cumsum(pattern).reshape(-1, 2).tolist()
    clips = choose_clips(np.zeros(int((speech[-1][1] + 2) * 24_000), np.float32), speech)
    covered = sum(max(0, min(end, last) - max(start, first)) for start, end in clips for first, last in speech)
    assert covered == pytest.approx(sum(length for _, length in pattern))
    assert all(earlier[1] <= later[0] + 1e-9 for earlier, later in itertools.pairwise(clips))
    assert all(MIN_CLIP_S <= end - start <= MAX_CLIP_S for start, end in clips)


def test_a_passage_is_sliced_with_no_speech_lost(shared, long_list, write_wav, workspace, tmp_path, capsys):
    segments = json.loads(long_list.read_text())["text_aligned"][:6]
    passage = decode(shared / CHAPTER).samples[: round(24_000 * segments[-1][1])]
    assert main(["dataset", "slice", str(write_wav(passage)), "--out", str(tmp_path / "out"), "--json"]) == 0
    slices = json.loads(capsys.readouterr().out)["clips"]
    assert loud_share_kept(passage, [(s["start_s"], s["end_s"]) for s in slices]) > 0.999
    dataset = open_dataset(str(tmp_path / "out"))
    clips = list(kept_clips(dataset))
    assert all(MIN_CLIP_S <= clip["duration_s"] <= MAX_CLIP_S and clip["machine_made"] for clip in clips)
    said = " ".join(text for *_, text in segments)
    heard = " ".join(clip["text"] for clip in clips)
    assert word_error_rate([said], [heard], "en") <= 0.12

    edits.edit_clip(dataset, 1, clips[0]["text"], clips[0]["speaker"])
    assert [clip["machine_made"] for clip in kept_clips(dataset)][:2] == [0, 1]


@pytest.mark.parametrize("number", [0, 1, 2])
def test_the_long_recordings_are_cut_whole(rows, number):
    samples = decode(rows("long")[number]["path"]).samples
    clips = choose_clips(samples, find_speech(samples))
    assert all(MIN_CLIP_S <= end - start <= MAX_CLIP_S for start, end in clips)
    assert loud_share_kept(samples, clips) > 0.998


def test_slicing_resumes_keeps_corrections_and_neither_clips_nor_touches_the_original(shared, write_wav, tmp_path):
    speech = decode(shared / CHAPTER).samples[: 24_000 * 25]
    original = write_wav(speech / np.abs(speech).max(), "loud.wav", rate=48_000)
    out = tmp_path / "out"
    digest = hashlib.sha256(original.read_bytes()).digest()
    options = SliceOptions("en", "base")
    steps = []

    def cancel_at_second(fraction, message):
        if "clip 2 of" in message:
            raise Cancelled

    with pytest.raises(Cancelled):
        slice_recordings([original], out, options, cancel_at_second)
    header, row = (out / "metadata.csv").read_text(encoding="utf-8").splitlines()
    (out / "metadata.csv").write_text(f"{header}\n{row.split('|')[0]}|Corrected|loud|en", encoding="utf-8")
    slices = slice_recordings([original], out, options, lambda _, message: steps.append(message)).slices

    lines = (out / "metadata.csv").read_text(encoding="utf-8").splitlines()[1:]
    assert [line.split("|")[0] for line in lines] == [entry.audio_file for entry in slices] and len(slices) > 2
    assert "Corrected" in lines[0] and not any("clip 1 of" in step for step in steps)
    recordings = [decode(out / entry.audio_file) for entry in slices]
    assert 0.8 < max(np.abs(recording.samples).max() for recording in recordings) < 0.9
    assert not any(map(is_clipped, recordings))
    assert hashlib.sha256(original.read_bytes()).digest() == digest


def test_slicing_refuses_a_folder_with_someone_elses_metadata_and_a_silent_recording(corpus, write_wav, tmp_path):
    with pytest.raises(SwaraError, match="already has a metadata"):
        slice_recordings([corpus / "00.flac"], corpus, SliceOptions())
    with pytest.raises(SwaraError, match="No speech was found"):
        slice_recordings([write_wav(np.zeros(99_000))], tmp_path / "out", SliceOptions())
