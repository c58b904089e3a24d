"""A small synthetic dataset, spoken by the starting voices, for trying the studio with no data at hand."""

from engine.audio.io.encode import write_speech
from engine.corpus import metadata_file
from engine.corpus.dataset import Dataset
from engine.models.controls import Controls
from engine.runtime.progress import Progress
from engine.speech.synthesis import plan_take
from engine.voices.library import load_voice

NAME = "synthetic demo"
_SENTENCES = {
    "en": (
        "The ferry leaves at dawn, whatever the weather.",
        "Could you pass me the blue folder?",
        "Nobody expected the garden to grow so fast.",
        "We counted the stars until we fell asleep.",
        "A good recording needs a quiet room.",
        "He fixed the old radio with a piece of wire.",
    ),
    "hi": (
        "बच्चे मैदान में पतंग उड़ा रहे हैं।",
        "क्या आप मुझे स्टेशन का रास्ता बताएँगे?",
        "बारिश के बाद हवा ठंडी हो गई।",
        "दादी ने हमें एक पुरानी कहानी सुनाई।",
        "कल सुबह हम जल्दी निकलेंगे।",
        "इस दुकान की मिठाई बहुत मशहूर है।",
    ),
}
_VOICES = {"american-female": "en", "british-male": "en", "hindi-female": "hi", "hindi-male": "hi"}


def make_demo(dataset: Dataset, progress: Progress) -> None:
    wanted = [(voice, language, text) for voice, language in _VOICES.items() for text in _SENTENCES[language]]
    rows = []
    for number, (voice, language, text) in enumerate(wanted):
        progress(number / len(wanted), f"Speaking clip {number + 1} of {len(wanted)}")
        audio_file = f"wavs/synthetic_{number + 1:02}.wav"
        if not (dataset.own_files / audio_file).exists():
            take = plan_take(text, load_voice(voice), language, Controls(), progress)
            write_speech(dataset.own_files / audio_file, (piece.samples for piece in take.pieces()))
        rows.append((audio_file, text, f"synthetic {voice}", language, voice.rpartition("-")[2]))
    metadata_file.write_metadata(dataset.own_files / metadata_file.NAME, rows)
