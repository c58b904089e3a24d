"""The data of fine-tuning: chooses a speaker's clips, aligns them, and cuts them into examples of a few seconds.

An example has what Kokoro would have to be given to say the recording: phonemes, with real durations, F0 and energy.
"""

import contextlib
import dataclasses
import hashlib
import itertools
import math
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from engine.audio.analysis.measures import bandwidth_hz
from engine.audio.spec import SAMPLE_RATE, Samples
from engine.corpus.excerpts import draw_clips, joined_reference, samples_of
from engine.errors import SwaraError
from engine.models.kokoro import ACCENTS
from engine.models.kokoro.cloning.accent import choose_accent, known_accent
from engine.models.kokoro.cloning.alignment import align, level_and_trim
from engine.models.kokoro.cloning.enrolment import starting_language, starting_table
from engine.models.kokoro.model import KokoroModel
from engine.models.kokoro.network.decoder import TOKEN_HOP, Prosody
from engine.models.kokoro.speaker import Speaker
from engine.models.kokoro.utterances import tokens_of
from engine.models.registry import load_model
from engine.models.voice import Reference
from engine.runtime.progress import Progress, progress_span
from engine.storage.atomic import write_bytes
from engine.training.data import open_data
from engine.training.task import Setup
from engine.voices.cloning import keep_reference
from engine.voices.stretch import MAX_REFERENCE_S

_CACHE_FOLDER = "aligned-1"
_MAX_FRAMES = 6 * SAMPLE_RATE // TOKEN_HOP  # The trunk runs on all of an example, so a longer one slows the step.
_MAX_HELD_OUT_S = 20.0


@dataclass(frozen=True, eq=False)
class Example:
    """A few seconds of a recording, aligned with its phonemes."""

    utterance: Tensor  # All its tokens, which the encoders read.
    span: slice  # The tokens that this example says.
    prosody: Prosody
    samples: Tensor  # [600 * frames]
    scored: Tensor  # [2 * frames], true where the losses are taken
    bandwidth_hz: float

    @property
    def duration_s(self) -> float:
        return len(self.samples) / SAMPLE_RATE


def make_examples(
    model: KokoroModel, speaker: Speaker, samples: Samples, text: str, language: str, cache: Path | None = None
) -> list[Example]:
    """Align a recording with its text and cut it into examples. One that is too short for its words gives none.

    `cache` is a folder that keeps the alignments.
    """
    utterances = tokens_of(text, language, model.symbols, speaker.accent)
    samples = level_and_trim(samples)
    if cache is None:
        prosody = align(model.network, utterances, speaker, samples)
    else:
        prosody = _cached_alignment(model, utterances, speaker, samples, cache)
    if prosody is None:
        return []
    return list(_cut(utterances, prosody, samples))


def hold_out(examples: list[Example], duration_s: float) -> tuple[list[Example], Example]:
    """Split a few seconds of speech into training examples and one held-out example.

    Only a stretch can be spared: the one with the most speech in the longest example.
    """
    if not examples:
        raise SwaraError("The transcript has more words than the recording has room for. Correct it.")
    longest = max(examples, key=lambda example: example.duration_s)
    energy = longest.prosody.energy
    length = min(2 * round(duration_s * SAMPLE_RATE / TOKEN_HOP), len(energy) // 3)
    speech_by_start = energy.clamp(max=0).unfold(0, length, 1).sum(dim=1)
    start = int(speech_by_start.argmax())
    is_held_out = torch.zeros_like(longest.scored)
    is_held_out[start : start + length] = True
    train = [example for example in examples if example is not longest]
    train.append(dataclasses.replace(longest, scored=~is_held_out))
    return train, dataclasses.replace(longest, scored=is_held_out)


def _cached_alignment(
    model: KokoroModel, utterances: list[Tensor], speaker: Speaker, samples: Samples, cache: Path
) -> Prosody | None:
    key = hashlib.sha256(samples.tobytes() + torch.cat(utterances).numpy().tobytes()).hexdigest()[:32]
    path = cache / f"{key}.safetensors"
    with contextlib.suppress(OSError, SafetensorError):
        return Prosody(**safetensors.torch.load(path.read_bytes()))
    prosody = align(model.network, utterances, speaker, samples)
    if prosody is not None:
        write_bytes(path, safetensors.torch.save(vars(prosody)))
    return prosody


def _cut(utterances: list[Tensor], prosody: Prosody, samples: Samples) -> Iterator[Example]:
    """Yield each utterance of an aligned recording, in parts of about `_MAX_FRAMES` at most."""
    audio = torch.from_numpy(samples)
    top_hz = bandwidth_hz(samples)
    all_edges = [0, *prosody.durations.cumsum(0).tolist()]  # The frame at which each token starts, and the end.
    offset = 0
    for tokens in utterances:
        edges = all_edges[offset : offset + len(tokens) + 1]
        for first, last in itertools.pairwise(_cut_points(edges, prosody.energy)):
            start = edges[first]
            end = edges[last]
            yield Example(
                utterance=tokens,
                span=slice(first, last),
                prosody=Prosody(
                    durations=prosody.durations[offset + first : offset + last],
                    pitch_hz=prosody.pitch_hz[2 * start : 2 * end],
                    energy=prosody.energy[2 * start : 2 * end],
                ),
                samples=audio[start * TOKEN_HOP : end * TOKEN_HOP],
                scored=torch.ones(2 * (end - start), dtype=torch.bool),
                bandwidth_hz=top_hz,
            )
        offset += len(tokens)


def _cut_points(edges: list[int], energy: Tensor) -> list[int]:
    """Return the tokens that divide an utterance into nearly equal parts, each cut where it is quietest."""
    num_frames = edges[-1] - edges[0]
    num_parts = math.ceil(num_frames / _MAX_FRAMES)
    inner_edges = torch.tensor(edges[1:-1])
    cuts = {0, len(edges) - 1}
    for part in range(1, num_parts):
        distance = (inner_edges - edges[0] - part * num_frames / num_parts).abs() / _MAX_FRAMES
        cost = energy[2 * inner_edges] + 200 * distance**2
        cuts.add(1 + int(cost.argmin()))
    return sorted(cuts)


@dataclass(frozen=True, eq=False)
class Material:
    """The aligned speech of one speaker, and the voice that training starts from."""

    train: Sequence[Example]
    held_out: Sequence[Example]
    start: Speaker  # The blend that the adapter is added to.
    language: str  # Of that blend.
    reference: Reference  # What the timbre filter is fitted on.
    previews: Sequence[tuple[str, str]] = ()  # Languages, each with the speaker's gender if that is known.


def load_kokoro(progress: Progress) -> KokoroModel:
    model = load_model(progress=progress)
    assert isinstance(model, KokoroModel)
    return model


def gather_material(setup: Setup, kokoro: KokoroModel, accent: str | None = None) -> Material:
    """Align the dataset's clips, up to the preset's limit. With no `accent`, it is guessed."""
    dataset, selection = open_data(setup.config, progress_span(setup.progress, 0.0, 0.1), lambda message: None)
    allowed_s = 60 * setup.config.task_options().speech_minutes
    train = draw_clips(dataset, selection.train, allowed_s)
    held_out = draw_clips(dataset, selection.validation, min(_MAX_HELD_OUT_S, allowed_s / 10))
    if len(train) < len(selection.train):
        minutes = sum(clip["duration_s"] for clip in train) / 60
        setup.say(f"Of those, {len(train):,} clips ({minutes:.1f} minutes) are used, as speech_minutes says.")

    pitches_hz = [clip["pitch_hz"] for clip in train if clip["pitch_hz"]]
    if not pitches_hz:
        raise SwaraError(f"No pitch was found in {dataset.name}. Fine-tuning needs a normal speaking voice.")
    languages = Counter(clip["language"] for clip in train)
    reference = joined_reference(dataset, train, min(MAX_REFERENCE_S, allowed_s))
    if setup.origin:
        accent = setup.origin.get("accent") or known_accent(reference) or ACCENTS[0]
        start_hz = setup.origin["start_hz"]
        start_language = setup.origin["language"]
    else:
        accent = accent or choose_accent(kokoro.network, kokoro.symbols, reference)
        start_hz = round(statistics.median(pitches_hz))
        start_language = starting_language(languages.most_common(1)[0][0], accent)
    start = Speaker(starting_table(start_hz, start_language), accent, pitch_hz=start_hz)

    train_examples: list[Example] = []
    held_out_examples: list[Example] = []
    clips = [*train, *held_out]
    cache = dataset.folder / _CACHE_FOLDER
    for number, clip in enumerate(clips):
        setup.progress(0.1 + 0.9 * number / len(clips), f"Aligning clip {number + 1:,} of {len(clips):,}")
        try:
            samples = samples_of(dataset, clip)
            examples = make_examples(kokoro, start, samples, clip["text"], clip["language"], cache)
        except SwaraError as error:
            setup.say(f"{clip['audio_file']} is left out. {error}")
            continue
        if number < len(train):
            train_examples.extend(examples)
        else:
            held_out_examples.extend(examples)
    if not train_examples or not held_out_examples:
        raise SwaraError(f"Too few clips of {dataset.name} match their transcripts. Check them in the Dataset tab.")

    if setup.folder:
        keep_reference(setup.folder, reference, kokoro.base)
    reference = dataclasses.replace(reference, accent=accent)  # Checkpoints speak with the phonemes they learned.
    previews = [(language, train[0]["gender"]) for language in sorted(languages)]
    return Material(train_examples, held_out_examples, start, start_language, reference, previews)
