"""A zero-shot run holds out whole speakers, scores its clones of them, and Compare uses them."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import engine
from engine.checkpoints.checkpoint import read_checkpoint
from engine.corpus.loading.sampler import NO_SPEAKER, REFERENCE_FRAMES, References
from engine.corpus.loading.selection import CLIP, NO_STRANGERS, Selection, hold_out, hold_out_speakers
from engine.errors import Cancelled
from engine.evaluation.systems import checkpoint_system
from engine.jobs.comparison_jobs import gather
from engine.models.voice import Reference
from engine.runtime.progress import ignore_progress
from engine.training.data import select_data
from engine.training.judging import Judging
from engine.training.trials import Trial
from tests.made_speech import write_dataset


def clips_of(speakers, seed=0):
    """Clips for (language, gender, count) of each speaker."""
    random = np.random.default_rng(seed)
    rows = [
        (number, language, gender) for number, (language, gender, count) in enumerate(speakers) for _ in range(count)
    ]
    draws = random.integers(16**12, size=len(rows)) / 16**12
    return np.array([(index, draws[index], 500, *row) for index, row in enumerate(rows)], CLIP)


def split(clips, marks=""):
    names = {number: f"speaker {number}" for number in clips["speaker"].tolist()}
    selection = hold_out(clips, Counter(), "data")
    return hold_out_speakers(Selection(selection.train, selection.validation, Counter(), {}, names), marks)


@pytest.fixture(scope="module")
def five_speakers(made, tmp_path_factory):
    rows = [*made("man"), *made("woman"), *made("reader")]
    rows = [row | {"speaker": f"person {index // 3}"} for index, row in enumerate(rows)]
    return str(write_dataset(tmp_path_factory.mktemp("data") / "five", [*rows, *made("hindi")]))


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 2), st.integers(1, 90)), min_size=2, max_size=40))
def test_no_clip_of_a_held_out_speaker_is_trained_on_and_each_language_keeps_most_of_its_speech(speakers):
    clips = clips_of(speakers)
    selection = split(clips)
    strangers = [int(name.split()[1]) for name in selection.strangers]
    assert not np.isin(selection.train["speaker"], strangers).any()
    assert len(selection.train) + len(selection.validation) + selection.left_out.total() == len(clips)
    for language in np.unique(clips["language"]):
        assert np.isin(clips["speaker"][clips["language"] == language], strangers).mean() <= 0.25


def test_each_language_and_gender_has_strangers_and_they_stay_when_the_data_grows_or_is_renumbered():
    speakers = [(language, gender, 40) for language in (0, 1) for gender in (1, 2) for _ in range(20)]
    first = split(clips := clips_of(speakers))
    held = clips[~np.isin(clips["speaker"], first.train["speaker"])]
    assert len(np.unique(held[["language", "gender"]])) == 4 == len(first.strangers)

    grown = np.concatenate([clips[clips["id"] != np.sort(held, order="draw")["id"][0]], clips_of(speakers, seed=1)])
    grown["speaker"] = 79 - grown["speaker"]
    later = split(grown, first.marks)
    assert {79 - int(name.split()[1]) for name in later.strangers} == set(held["speaker"].tolist())


def test_few_speakers_or_unnamed_ones_are_all_trained_on():
    assert split(clips_of([(0, 0, 50)] * 3)).marks == NO_STRANGERS
    unnamed = clips_of([(0, 0, 50)] * 9)
    unnamed["speaker"] = NO_SPEAKER
    assert split(unnamed).marks == NO_STRANGERS


def test_a_long_reference_joins_nearby_clips_of_the_speaker_and_never_the_clip_itself():
    clips = clips_of([(0, 0, 100), (0, 0, 2), (0, 0, 1)])
    items = References(clips).items(clips, np.random.default_rng(0), 1406)
    for item in items[:100]:
        ids = [item.reference_id, *item.joined_ids]
        assert len(set(ids)) == 3 and all(0 < abs(other - item.clip_id) <= 12 and other < 100 for other in ids)
    assert [(item.reference_id, item.joined_ids) for item in items[100:]] == [(101, ()), (100, ()), (102, ())]
    assert not any(x.joined_ids for x in References(clips).items(clips, np.random.default_rng(0), REFERENCE_FRAMES))


def test_each_save_is_scored_in_each_language_and_compare_clones_the_held_out_speaker(
    judges, train, five_speakers, tmp_path
):
    (tmp_path / "prompts.txt").write_bytes("Good day to you.\r\n\r\nनमस्ते दोस्त।\r\n".encode("utf-8-sig"))
    settings = {"data_dir": five_speakers, "judged_takes": 1, "prompts": str(tmp_path / "prompts.txt")}
    run = train("", "flow-debug", max_steps=2, save_every_steps=1, **settings)
    assert run.config().prompts == "Good day to you. | नमस्ते दोस्त।"
    scored = [record for record in run.metrics.read() if "val_wer_en" in record]
    assert [record["step"] for record in scored] == [1, 2]
    assert all({"val_loss_flow", "val_wer_hi"} <= record.keys() and record["val_wer_en"] > 0.5 for record in scored)
    assert "Step 2, clones in Hindi: WER" in run.log_tail() and "Resemblyzer" in run.log_tail()

    (stranger,) = select_data(run.config(), ignore_progress, print).strangers
    assert f"held out whole: {stranger}." in run.log_tail()
    advice = []
    material = gather(
        [checkpoint_system(run.checkpoints.readable()[-1])], "", "", 1, "", ignore_progress, advice.append
    )
    own_texts = {clip.text for clip in engine.open_dataset(five_speakers).check().clips if clip.speaker == stranger}
    assert material.prompts[0].text in own_texts and material.prompts[0].text not in material.reference.transcript
    assert f"{stranger} is cloned" in advice[0]


def test_a_resumed_run_keeps_its_split_and_a_run_can_do_without_one(train, five_speakers):
    first = train("first", "flow-debug", max_steps=1, data_dir=five_speakers)
    everyone = train("all", "flow-debug", max_steps=1, data_dir=five_speakers, hold_out_speakers=False)
    assert everyone.config().strangers == NO_STRANGERS != first.config().strangers
    for run in (first, everyone):
        resume = str(run.checkpoints.folder_of(1))
        later = train(f"after {run.name[-3:]}", "flow-debug", max_steps=2, data_dir=five_speakers, resume=resume)
        assert later.config().strangers == run.config().strangers


def test_judges_that_are_behind_hold_nothing_up_and_a_checkpoint_that_has_gone_is_not_scored(judges, train, clip):
    run = train("", "flow-debug", max_steps=3, save_every_steps=1)
    first, second, third = map(read_checkpoint, run.checkpoints.folders())
    trial = Trial(Reference(clip["samples"], clip["text"], "en"), "", ["Good day."], [clip["samples"]])
    records, said = [], []
    judging = Judging([trial], 1, records.append, said.append)
    (first.folder / "model.safetensors").unlink()
    for checkpoint in (first, second, third):
        judging.add(checkpoint)
    assert said == ["Step 2 is not scored: the judges are behind. Lower judged_takes."] and not records
    judging.finish(lambda message: None)
    assert [record["step"] for record in records] == [3] and "Step 1 is not scored" in said[1]

    def stop(message):
        raise Cancelled

    judging.add(third)
    judging.finish(stop)
    judging.collect()
    assert len(records) == 1
