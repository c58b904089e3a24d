"""A small synthetic dataset, spoken by the starting voices, for trying the studio with no data at hand."""

from engine.audio.io.encode import write_speech
from engine.corpus import metadata_file
from engine.corpus.dataset import Dataset
from engine.models.controls import Controls
from engine.runtime.progress import Progress
from engine.speech.synthesis import plan_take
from engine.text.languages.registry import LANGUAGES
from engine.voices.library import load_voice

NAME = "synthetic demo"


def make_demo(dataset: Dataset, progress: Progress) -> None:
    """Have each language's built-in voices speak its demo sentences. Clips that are there already are kept."""
    wanted = []
    for record in LANGUAGES.values():
        for voice in record.voices:
            wanted += [(voice, record.code, text) for text in record.sentences.demo]
    rows = []
    for number, (voice, language, text) in enumerate(wanted):
        progress(number / len(wanted), f"Speaking clip {number + 1} of {len(wanted)}")
        audio_file = f"wavs/synthetic_{number + 1:02}.wav"
        if not (dataset.own_files / audio_file).exists():
            take = plan_take(text, load_voice(voice), language, Controls(), progress)
            write_speech(dataset.own_files / audio_file, (piece.samples for piece in take.pieces()))
        gender = voice.rpartition("-")[2]
        rows.append((audio_file, text, f"synthetic {voice}", language, gender))
    metadata_file.write_metadata(dataset.own_files / metadata_file.NAME, rows)
