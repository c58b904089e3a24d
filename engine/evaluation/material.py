"""The test set that systems are compared on: prompts, a reference to clone, and real recordings of the speaker."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from engine.audio.spec import Samples
from engine.corpus.excerpts import draw_clips, joined_reference, samples_of
from engine.corpus.importing.sources import open_dataset
from engine.corpus.loading.selection import Selection, choose_speaker, select_clips
from engine.corpus.queries import read_clip
from engine.errors import SwaraError
from engine.models.voice import Reference
from engine.runtime.progress import Progress
from engine.text.languages.registry import codes_with_rules, detect_plain_language, get_language
from engine.text.prepare import prepare_text
from engine.text.quoting import quoted

MAX_PROMPTS = 200
_MAX_PROMPT_CHARS = 300  # Whisper hears 30 s at a time.
_MAX_CLIP_S = 25.0
_REFERENCE_S = 15.0
_SPEAKER_S = 90.0


@dataclass(frozen=True, eq=False)
class Prompt:
    """A text for every system to say."""

    text: str
    language: str
    recording: Samples | None = None  # The speaker saying it.


@dataclass(frozen=True, eq=False)
class Material:
    """All that a comparison or an evaluation needs, besides its systems."""

    prompts: Sequence[Prompt]
    reference: Reference
    speaker_clips: Sequence[Samples]  # What similarity is measured against. None of them says a prompt.


def typed_prompts(text: str, advise: Callable[[str], None] = warnings.warn) -> list[Prompt]:
    """Return a prompt for each line of the text, without blank lines and repeats. One with no words is left out."""
    lines = list(dict.fromkeys(" ".join(line.split()) for line in text.splitlines() if line.strip()))
    if len(lines) > MAX_PROMPTS or any(len(line) > _MAX_PROMPT_CHARS for line in lines):
        raise SwaraError(f"Give at most {MAX_PROMPTS} prompts, one a line, of at most {_MAX_PROMPT_CHARS} characters.")
    prompts = []
    for line in lines:
        try:
            prompts.append(Prompt(line, detect_plain_language(line) or prepare_text(line).chunks[0].language))
        except SwaraError as error:
            advise(f"The prompt {quoted(line)} is left out. {error}")
    return prompts


def fixed_prompts(language: str) -> list[Prompt]:
    """Return a language's prompts for a speaker who has no dataset. A language may have none."""
    return [Prompt(text, language) for text in get_language(language).sentences.evaluation]


def spare_prompts(language: str) -> list[Prompt]:
    """Return the fixed prompts, and then the language's other sentences that no dataset of Swara's holds."""
    sentences = get_language(language).sentences
    others = [Prompt(text, language) for text in (sentences.golden_prompt, sentences.voice_preview) if text]
    return fixed_prompts(language) + others


def from_dataset(
    data_dir: str, speaker: str, num_prompts: int, progress: Progress, is_unheard: bool = False
) -> Material:
    """Gather the material from one speaker's clips.

    The prompts are clips that runs hold out. Those that chose a run's best step are used last. Of a speaker
    who `is_unheard` in training, up to half the clips may be prompts.
    """
    if not 0 <= num_prompts <= MAX_PROMPTS:
        raise SwaraError(f"The number of held-out prompts is {num_prompts}. It must be from 0 to {MAX_PROMPTS}.")
    dataset = open_dataset(data_dir, progress)
    chosen = choose_speaker(dataset, speaker)
    selection = select_clips(dataset, _MAX_CLIP_S, speaker=chosen, languages=codes_with_rules())

    if is_unheard:
        clips = np.sort(np.concatenate([selection.train, selection.validation]), order="draw")
        selection = Selection(clips[len(clips) // 2 :], clips[: len(clips) // 2], selection.left_out)
    held_out_ids = np.sort(selection.validation, order="draw")["id"][::-1]
    prompts = []
    for clip_id in held_out_ids[:num_prompts].tolist():
        clip = read_clip(dataset, clip_id)
        prompts.append(Prompt(clip["text"], clip["language"], samples_of(dataset, clip)))

    training_clips = draw_clips(dataset, selection.train, _SPEAKER_S)
    reference = joined_reference(dataset, training_clips, _REFERENCE_S)
    # A clone copies its reference's recording conditions, so similarity is measured against other clips, if any.
    outside_reference = [clip for clip in training_clips if clip["text"] not in (reference.transcript or "")]
    speaker_clips = [samples_of(dataset, clip) for clip in outside_reference or training_clips]
    return Material(prompts, reference, speaker_clips)
