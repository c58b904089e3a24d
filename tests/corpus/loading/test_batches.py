import dataclasses
import shutil

import numpy as np
import pytest
import torch

from engine.audio.analysis.mel import MelSettings, log_mel
from engine.audio.io.decode import decode
from engine.corpus import edits
from engine.corpus.features import ACOUSTIC, MEL, WAVEFORM
from engine.corpus.importing.sources import open_dataset
from engine.corpus.loading.batches import BatchReader
from engine.corpus.loading.feature_cache import FeatureCache
from engine.corpus.loading.sampler import REFERENCE_FRAMES, Item
from engine.corpus.loading.selection import select_clips
from engine.corpus.queries import Filter, kept_clips, read_clip
from engine.errors import SwaraError

ALL = range(1, 13)


@pytest.mark.slow
def test_loader_workers_serve_padded_batches_with_references(dataset, corpus):
    reader = BatchReader(dataset, [*ACOUSTIC, WAVEFORM])
    reader.cache.fill(ALL)
    items = [Item(5, 1, 0.0), Item(7, 12, 0.999), Item(12, 12, 0.5)]
    (batch,) = reader.load([items], num_workers=1)

    samples = torch.from_numpy(decode(corpus / "04.flac").samples)
    mel = batch.features["mel"]
    pitch = batch.features["pitch"].item(0)
    assert batch.texts[0] == "Nobody has seen my keys." and batch.languages == ["en", "en", "hi"]
    assert mel.values.shape[1] % 16 == 0 and not mel.values[~mel.mask].any()
    assert all(torch.equal(feature.mask, mel.mask) for feature in batch.features.values())
    torch.testing.assert_close(mel.item(0), log_mel(samples, MelSettings()), atol=0.01, rtol=0)
    torch.testing.assert_close(batch.features["waveform"].item(0).flatten()[: len(samples)], samples, atol=1e-4, rtol=0)
    assert 150 < pitch[pitch[:, 1] == 1, 0].median() < 250

    torch.testing.assert_close(batch.references["mel"].item(1), mel.item(2)[-REFERENCE_FRAMES:])
    assert torch.equal(batch.loss_mask[:2], mel.mask[:2])
    torch.testing.assert_close(mel.values[2, mel.mask[2] & ~batch.loss_mask[2]], batch.references["mel"].item(2))


def test_the_cache_is_keyed_by_audio_and_settings_and_survives_damage(dataset, corpus):
    cache = FeatureCache(dataset, [MEL])
    assert (cache.fill(ALL), cache.fill(ALL)) == (12, 0)
    (file,) = cache.folder.glob("*.bin")
    assert file.stat().st_size == 2 * 80 * sum(clip["num_samples"] // 256 + 1 for clip in kept_clips(dataset))
    assert FeatureCache(dataset, [dataclasses.replace(MEL, settings="other")]).fill([1]) == 1

    before = [cache.read([clip["audio_hash"]])[0]["mel"] for clip in kept_clips(dataset)]
    file.write_bytes(file.read_bytes()[:-7])
    assert cache.fill(ALL) == 1
    assert all(
        map(np.array_equal, before, (cache.read([clip["audio_hash"]])[0]["mel"] for clip in kept_clips(dataset)))
    )


def test_changed_audio_gets_new_features(dataset, corpus, made):
    FeatureCache(dataset, [MEL]).fill(ALL)
    shutil.copy(made("man")[7]["path"], corpus / "00.flac")
    assert FeatureCache(open_dataset(str(corpus)), [MEL]).fill(ALL) == 1


def test_the_validation_split_stays_put_when_clips_come_and_go(dataset):
    # The draws come from the audio, which differs between processors. This share holds out one of the clips that stay.
    staying = select_clips(dataset, speaker="asha")
    share = staying.train["draw"].min()
    whole = select_clips(dataset, validation_share=share)
    edits.set_excluded(dataset, Filter(search="ravi"), True)
    fewer = select_clips(dataset, validation_share=share)
    assert len(whole.train) + len(whole.validation) == 12
    assert set(fewer.train["id"]) <= set(whole.train["id"])
    assert set(fewer.validation["id"]) <= set(whole.validation["id"])


def test_a_clip_over_the_limit_is_left_out_whole_and_reported(dataset):
    selection = select_clips(dataset, max_duration_s=3.0)
    long_ones = [clip for clip in kept_clips(dataset) if clip["duration_s"] > 3]
    assert f"{len(long_ones)} longer than 3 s" in selection.describe()
    assert all(read_clip(dataset, int(clip_id))["duration_s"] <= 3 for clip_id in selection.train["id"])
    with pytest.raises(SwaraError, match="12 longer than 1 s"):
        select_clips(dataset, max_duration_s=1.0)
