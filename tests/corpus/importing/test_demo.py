from dataclasses import replace

import pytest

from engine.corpus.dataset import load_dataset, register
from engine.corpus.importing import demo
from engine.corpus.queries import kept_clips
from engine.jobs import dataset_jobs
from engine.runtime.progress import ignore_progress
from engine.text.languages.registry import LANGUAGES


@pytest.mark.slow
def test_the_demo_is_clean_and_labelled_as_synthetic(workspace, monkeypatch):
    for code, language in LANGUAGES.items():
        one_sentence = replace(language.sentences, demo=language.sentences.demo[:1])
        monkeypatch.setitem(LANGUAGES, code, replace(language, sentences=one_sentence))
    dataset_jobs.demo(ignore_progress, register(demo.NAME, synthetic=True).name)
    dataset = load_dataset(demo.NAME)
    clips = list(kept_clips(dataset))
    assert dataset.synthetic and all(clip["speaker"].startswith("synthetic") and not clip["flags"] for clip in clips)
    assert len({(clip["language"], clip["gender"]) for clip in clips}) == 4
