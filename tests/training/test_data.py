import shutil

import numpy as np
import pytest

from engine.audio.io.decode import decode
from engine.audio.io.encode import write_audio
from engine.corpus.checking import _store_transcription
from engine.corpus.checks import audio_measures, pool
from engine.corpus.checks.faults import BITS
from engine.corpus.dataset import list_datasets
from engine.corpus.features import ACOUSTIC, MEL
from engine.corpus.importing.sources import open_dataset
from engine.corpus.index import MEASURED
from engine.corpus.loading import feature_cache
from engine.corpus.queries import kept_clips, read_clip
from engine.errors import Cancelled
from engine.runtime.progress import ignore_progress
from engine.training import data
from engine.training.config import TrainConfig
from tests.made_speech import write_dataset


@pytest.fixture
def corpus(made, tmp_path, workspace):
    return write_dataset(tmp_path / "corpus", [*made("woman"), *made("hindi", 1)])


@pytest.fixture
def decoded(monkeypatch):
    """Return the names of the files that this process decodes to check them or to compute features."""
    names = []
    for module in (audio_measures, feature_cache):
        monkeypatch.setattr(module, "decode", lambda path: names.append(path.name) or decode(path))
    return names


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def config_for(corpus):
    return TrainConfig(preset="flow-tiny", task="flow", data_dir=str(corpus), max_clip_s=30.0)


def prepare(corpus, progress=ignore_progress):
    return data.prepare_data(config_for(corpus), progress, ACOUSTIC, "phonemes")


def stored(corpus):
    """Return each clip's row, features and symbols, as a run gets them."""
    reader, _ = data.open_features(config_for(corpus), ACOUSTIC, ignore_progress)
    rows = [dict(clip) for clip in kept_clips(reader.dataset)]
    symbols = data.spell_clips(reader, {row["id"] for row in rows}, "phonemes", ignore_progress)
    return rows, reader.cache.read([row["audio_hash"] for row in rows]), symbols


def move(prepared, place, monkeypatch):
    """Copy a corpus and what was prepared, with new modification times, and use the new workspace."""
    shutil.copytree(prepared.folder, place / "home" / "datasets" / prepared.name, copy_function=shutil.copyfile)
    monkeypatch.setenv("SWARA_HOME", str(place / "home"))
    return shutil.copytree(prepared.corpus, place / "speech", copy_function=shutil.copyfile)


def test_preparing_decodes_each_clip_once_and_leaves_the_corpus_as_it_was(corpus, decoded):
    files = names_in(corpus)
    prepared = prepare(corpus)
    rows, _, _ = stored(corpus)
    assert sorted(decoded) == files[:7]
    assert names_in(corpus) == files
    assert prepared.num_clips == len(rows) == 7
    assert prepared.hours == pytest.approx(sum(row["duration_s"] for row in rows) / 3600, rel=0.01)


@pytest.mark.slow
def test_one_pass_in_processes_gives_what_a_check_and_then_a_run_give(corpus, tmp_path, monkeypatch, decoded):
    open_dataset(str(corpus))
    rows, features, symbols = stored(corpus)
    decoded.clear()
    monkeypatch.setenv("SWARA_HOME", str(tmp_path / "other"))
    monkeypatch.setattr(pool, "MIN_CLIPS_FOR_PROCESSES", 1)
    monkeypatch.setattr(pool, "num_processes", lambda: 2)
    prepare(corpus)
    new_rows, new_features, new_symbols = stored(corpus)
    assert not decoded and new_symbols == symbols
    for new, old in zip(new_rows, rows, strict=True):
        assert new == old | {"pitch_hz": pytest.approx(old["pitch_hz"], rel=0.05)}
    for new, old in zip(new_features, features, strict=True):
        assert all(np.allclose(new[name], old[name], atol=0.01) for name in old)


def test_a_copy_in_another_workspace_is_ready_but_for_the_clip_that_changed(corpus, tmp_path, monkeypatch, decoded):
    for number in range(2):  # Files of one size.
        samples = np.resize(decode(corpus / f"0{number}.flac").samples, 48_000)
        write_audio(tmp_path / f"{number}.wav", [samples], 24_000)
    shutil.copy(tmp_path / "0.wav", corpus / "00.flac")
    prepared = prepare(corpus)
    dataset = open_dataset(str(corpus))
    clip = read_clip(dataset, 3)
    with dataset.index() as index:
        _store_transcription(index, clip, "quite other words", "a recogniser")

    copy = move(prepared, tmp_path / "machine", monkeypatch)
    shutil.copyfile(tmp_path / "1.wav", copy / "00.flac")
    assert (copy / "00.flac").stat().st_size == (corpus / "00.flac").stat().st_size
    decoded.clear()
    monkeypatch.setattr(data, "_symbols", lambda *_: pytest.fail("A transcript was spelled again."))
    rows, features, _ = stored(copy)
    assert set(decoded) == {"00.flac"} and list_datasets() == ["corpus"]
    assert np.allclose(features[0]["mel"], MEL.of(decode(copy / "00.flac").samples), atol=0.01)
    assert rows[2]["flags"] & BITS["mismatch"]
    # Now that it is at home, one more copy of the corpus is another dataset.
    assert open_dataset(str(shutil.copytree(copy, tmp_path / "variant")), measure=False).name == "variant"


def test_an_index_without_checksums_gains_them_and_can_then_be_moved(corpus, tmp_path, monkeypatch, decoded):
    prepare(corpus)
    with open_dataset(str(corpus)).index() as index:
        index.execute(f"DROP TABLE {MEASURED}")
    decoded.clear()
    assert prepare(move(prepare(corpus), tmp_path / "machine", monkeypatch)).num_clips == 7
    assert not decoded


def test_a_clip_that_is_replaced_while_its_index_gains_checksums_is_measured_again(corpus):
    def replace_clip(fraction, message):
        if message.startswith("Checking clip 1 of"):
            shutil.copyfile(corpus / "01.flac", corpus / "00.flac")

    with open_dataset(str(corpus)).index() as index:
        index.execute(f"DROP TABLE {MEASURED}")
    open_dataset(str(corpus), replace_clip)
    dataset = open_dataset(str(corpus))
    assert read_clip(dataset, 1)["audio_hash"] == read_clip(dataset, 2)["audio_hash"]


def test_preparing_that_is_cancelled_goes_on_where_it_was(corpus, decoded):
    def cancel(fraction, message):
        if message.startswith("Checking clip 2 of"):
            raise Cancelled

    with pytest.raises(Cancelled):
        prepare(corpus, cancel)
    decoded.clear()
    assert prepare(corpus).num_clips == 7
    assert sorted(decoded) == names_in(corpus)[1:7]


def test_a_clip_of_thirty_seconds_is_used_whole(corpus):
    samples = np.resize(decode(corpus / "00.flac").samples, 30 * 24_000)
    write_audio(corpus / "00.flac", [samples], 24_000)
    assert prepare(corpus).num_clips == 7
    rows, features, _ = stored(corpus)
    assert not rows[0]["flags"] & BITS["too_long"]
    assert {len(values) for values in features[0].values()} == {len(samples) // 256 + 1}
