"""What systems are compared on: prompts, a reference to clone, and real recordings of the speaker."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.audio.spec import Samples
from engine.corpus.excerpts import first_clips, joined_reference, samples_of
from engine.corpus.importing.sources import open_dataset
from engine.corpus.loading.selection import choose_speaker, select_clips
from engine.corpus.queries import read_clip
from engine.errors import SwaraError
from engine.models.voice import Reference
from engine.runtime.progress import Progress
from engine.text.prepare import prepare_text

MAX_PROMPTS = 200
MAX_PROMPT_CHARS = 300  # Whisper hears 30 s at a time.
_LANGUAGES = ("en", "hi")
_MAX_CLIP_S = 25.0
_REFERENCE_S, _SPEAKER_S = 15.0, 90.0
# For a speaker who has no dataset.
SENTENCES = {
    "en": (
        "The morning train was late again, so we walked along the river and talked about the summer.",
        "Please bring a warm jacket, because the weather in the mountains can change very quickly.",
        "She opened the old wooden box and found a letter that nobody had read for many years.",
    ),
    "hi": (
        "आज सुबह मौसम बहुत अच्छा था, इसलिए हम सब नदी के किनारे घूमने गए।",
        "मेरी बहन ने कल बाज़ार से एक नई किताब खरीदी और रात भर पढ़ती रही।",
        "अगर आपके पास समय हो, तो शाम को हमारे घर चाय पीने आइए।",
    ),
}


@dataclass(frozen=True, eq=False)
class Prompt:
    text: str
    language: str
    recording: Samples | None = None  # The speaker saying it.


@dataclass(frozen=True, eq=False)
class Material:
    prompts: Sequence[Prompt]
    reference: Reference
    speaker_clips: Sequence[Samples]  # What similarity is measured against. None of them says a prompt.


def typed_prompts(text: str) -> list[Prompt]:
    """One a line."""
    lines = list(dict.fromkeys(" ".join(line.split()) for line in text.splitlines() if line.strip()))
    if len(lines) > MAX_PROMPTS or any(len(line) > MAX_PROMPT_CHARS for line in lines):
        raise SwaraError(f"Give at most {MAX_PROMPTS} prompts, one a line, of at most {MAX_PROMPT_CHARS} characters.")
    return [Prompt(line, prepare_text(line).chunks[0].language) for line in lines]


def from_dataset(data_dir: str, speaker: str, num_prompts: int, progress: Progress) -> Material:
    """The prompts are clips that runs hold out. Those that chose a run's best step are used last."""
    if not 0 <= num_prompts <= MAX_PROMPTS:
        raise SwaraError(f"The number of held-out prompts is {num_prompts}. It must be from 0 to {MAX_PROMPTS}.")
    dataset = open_dataset(data_dir, progress)
    selection = select_clips(dataset, _MAX_CLIP_S, speaker=choose_speaker(dataset, speaker), languages=_LANGUAGES)
    held_out = np.sort(selection.validation, order="draw")["id"][::-1][:num_prompts].tolist()
    clips, others = (
        [read_clip(dataset, clip_id) for clip_id in held_out],
        first_clips(dataset, selection.train, _SPEAKER_S),
    )
    reference = joined_reference(dataset, others, _REFERENCE_S)
    # A clone copies its reference's session, so where there is enough, the speaker is known by other clips.
    apart = [clip for clip in others if clip["text"] not in (reference.transcript or "")] or others
    prompts = [Prompt(clip["text"], clip["language"], samples_of(dataset, clip)) for clip in clips]
    return Material(prompts, reference, [samples_of(dataset, clip) for clip in apart])
