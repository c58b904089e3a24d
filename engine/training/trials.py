"""A zero-shot run's trials: whom each checkpoint clones and what it says, for its samples and for its scores."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engine.audio.spec import SAMPLE_RATE, Samples
from engine.checkpoints.checkpoint import Checkpoint
from engine.corpus.excerpts import join_clips
from engine.corpus.features import SETTINGS
from engine.corpus.loading.batches import Reader
from engine.corpus.loading.sampler import NO_SPEAKER
from engine.corpus.loading.selection import in_turns_by_gender
from engine.models.registry import checkpoint_voice, forget_model
from engine.models.voice import BaseModel, Reference
from engine.text.languages.registry import get_language
from engine.text.plain import main_language
from engine.training.config import TrainConfig
from engine.training.previews import write_sample
from engine.voices.cloning import clone_voice, keep_reference

_MAX_SPEAKERS = 4  # In each language.
_REFERENCE_S = 12.0
_NUM_TARGET_CLIPS = 5
_MAX_TEXT_CHARS = 160


@dataclass(frozen=True, eq=False)
class Trial:
    """One speaker to clone."""

    reference: Reference
    gender: str
    texts: list[str]  # None is in the reference, or was trained on as this speaker's.
    speaker_clips: list[Samples]  # What likeness is measured against: other clips than the reference's, if any.


class Trials:
    """The held-out speakers of each language. A language that has none has speakers whom the run trains on."""

    def __init__(self, reader: Reader, train: np.ndarray, held_out: np.ndarray, config: TrainConfig) -> None:
        self._reader = reader
        self._prompts: dict[str, list[str]] = {}
        _, firsts = np.unique(train["language"], return_index=True)
        codes = [reader.about(clip_id).language for clip_id in train["id"][firsts].tolist()]
        undetected = [code for code in codes if not get_language(code).has_rules]  # French would pass for English.
        for prompt in config.prompt_list():
            code = main_language(prompt)
            self._prompts.setdefault(code if code in codes or not undetected else undetected[0], []).append(prompt)
        self.trials: list[Trial] = []
        for language in np.unique(train["language"]):
            own_train, own_held_out = (clips[clips["language"] == language] for clips in (train, held_out))
            is_stranger = ~np.isin(own_held_out["speaker"], [NO_SPEAKER, *np.unique(train["speaker"])])
            pool = own_held_out[is_stranger] if is_stranger.any() else own_train
            speakers = _choose_speakers(pool)
            for number, speaker in enumerate(speakers):
                num_texts = len(range(number, config.judged_takes, len(speakers)))
                clips, unheard = (x[x["speaker"] == speaker] for x in (pool, own_held_out))
                self.trials.append(self._trial(clips, unheard, num_texts))
        self._longest = np.sort(train, order=["frames", "draw"])[-1:]
        self._task = config.task

    def begin(self, run_folder: Path, say: Callable[[str], None]) -> None:
        """Keep the reference that the run's checkpoints speak like when given none, and warn of unused prompts."""
        keep_reference(run_folder, self._reference(self._longest), BaseModel(self._task, "", "", ""))
        if unused := self._prompts.keys() - {trial.reference.language for trial in self.trials}:
            say(f"The prompts in {' and '.join(sorted(unused))} are not used, since the data has no such speech.")

    def write_samples(self, checkpoint: Checkpoint, folder: Path) -> None:
        """Have a speaker of each language and gender say a prompt. Unknown gender counts only if none is known."""
        firsts = {(trial.reference.language, trial.gender): trial for trial in reversed(self.trials)}
        languages_with_gender = {language for language, gender in firsts if gender}
        try:
            for (language, gender), trial in firsts.items():
                if gender or language not in languages_with_gender:
                    voice = clone_voice(trial.reference, "sample", None, start=checkpoint_voice(checkpoint))
                    texts = [*self._prompts.get(language, ()), get_language(language).sentences.golden_prompt]
                    write_sample(voice, texts[0] or trial.reference.transcript or "", language, gender, folder)
        finally:
            forget_model()

    def _trial(self, clips: np.ndarray, unheard: np.ndarray, num_texts: int) -> Trial:
        """Make a speaker's trial from their `clips`. `unheard` are those of theirs that are not trained on."""
        is_one_person = clips["speaker"][0] != NO_SPEAKER
        clips = np.sort(clips, order="draw") if is_one_person else np.sort(clips, order=["frames", "draw"])[::-1]
        ends_s = clips["frames"].cumsum() * SETTINGS.hop / SAMPLE_RATE
        count = int(np.clip(ends_s.searchsorted(_REFERENCE_S) + 1, 1, max(1, len(clips) // 2))) if is_one_person else 1
        reference = self._reference(clips[:count])
        others = clips["id"][count : count + _NUM_TARGET_CLIPS].tolist() if is_one_person else []
        speaker_clips = [self._reader.samples(clip_id) for clip_id in others] or [reference.samples]
        unused = np.sort(unheard[~np.isin(unheard["id"], clips["id"][:count])], order="draw")
        texts = list(itertools.islice(self._texts(reference.language, unused), num_texts))
        if num_texts and reference.language in self._prompts:
            texts = self._prompts[reference.language]
        return Trial(reference, self._reader.about(int(clips["id"][0])).gender, texts, speaker_clips)

    def _texts(self, language: str, clips: np.ndarray) -> Iterator[str]:
        """Yield the short transcripts of clips, and then the language's fixed sentences, or else the long ones."""
        texts = [self._reader.about(clip_id).text for clip_id in clips["id"].tolist()]
        yield from (text for text in texts if len(text) <= _MAX_TEXT_CHARS)
        yield from get_language(language).sentences.evaluation or (x for x in texts if len(x) > _MAX_TEXT_CHARS)

    def _reference(self, clips: np.ndarray) -> Reference:
        ids = clips["id"].tolist()
        infos = [self._reader.about(clip_id) for clip_id in ids]
        return join_clips(
            [self._reader.samples(clip_id) for clip_id in ids], [x.text for x in infos], infos[0].language
        )


def _choose_speakers(clips: np.ndarray) -> list[int]:
    """Return a few speakers of these clips: those with the most first, and the genders in turn."""
    _, firsts, counts = np.unique(clips["speaker"], return_index=True, return_counts=True)
    return in_turns_by_gender(clips[firsts[np.argsort(-counts, kind="stable")]])[:_MAX_SPEAKERS]
