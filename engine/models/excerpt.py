"""The part of a reference that a model goes on from, for the models that take its audio and its words together."""

from engine.audio.spec import Samples, to_samples
from engine.errors import SwaraError
from engine.models.voice import Reference
from engine.recognition.matching import align_words
from engine.runtime.progress import Progress
from engine.text.plain import spoken_form

_MIN_CUT_S = 6.0


def excerpt_of(reference: Reference, max_s: float, model_title: str, progress: Progress) -> tuple[Samples, str]:
    """Return the start of a reference, up to its longest pause in the last seconds allowed, and what it says.

    A model takes its pace from the two lengths, so the words must be just those of the audio, with figures spelt out.
    """
    if not reference.transcript:
        raise SwaraError(f"{model_title} needs to know what the clip says: clone it with its transcript typed.")
    text = spoken_form(reference.transcript, reference.language)
    if reference.duration_s <= max_s:
        return reference.samples, text

    words = text.split()
    spans = align_words(reference.samples, words, reference.language, progress)
    pauses_s = {}  # By the number of words before them.
    cuts_s = {}
    for num_words in range(1, len(words)):
        end_s = spans[num_words - 1][1]
        next_start_s = spans[num_words][0]
        cuts_s[num_words] = (end_s + next_start_s) / 2
        if _MIN_CUT_S <= cuts_s[num_words] <= max_s:
            pauses_s[num_words] = next_start_s - end_s
    if not pauses_s:
        return reference.samples, text
    num_words = max(pauses_s, key=pauses_s.__getitem__)
    return reference.samples[: to_samples(cuts_s[num_words])], " ".join(words[:num_words])
