"""The record that says all that is particular to one language."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Sentences:
    """Texts that Swara speaks of its own accord. A language may leave any of them empty."""

    # Compared and published for a speaker who has no dataset.
    evaluation: tuple[str, ...] = ()
    # What every checkpoint says. Changing it makes the samples of older checkpoints unlike the new.
    golden_prompt: str = ""
    # The clips of the synthetic demo dataset.
    demo: tuple[str, ...] = ()
    # What a voice says when it is previewed in the page.
    voice_preview: str = ""
    # Spoken in place of a missing transcript. It has nearly every sound of the language.
    every_sound: str = ""


@dataclass(frozen=True)
class Recognition:
    """How speech in a language is transcribed and scored."""

    whisper: str = "small"  # The smallest size of Whisper that writes it well.
    unfit_whispers: tuple[str, ...] = ()  # Sizes whose transcripts of it are of no use.
    mistaken_for: tuple[str, ...] = ()  # Whisper's codes for the languages that it takes this one for.
    max_tokens_per_s: int = 26  # Past this rate Whisper is inventing.
    min_fit: float = 0.4  # A transcript that fits its recording less well than this is taken to be wrong.
    has_loose_spacing: bool = False  # If so, errors are counted by characters, without the spaces.


@dataclass(frozen=True)
class Language:
    """One language. Add one with `register_language`."""

    code: str
    name: str  # In English.
    native_name: str
    aliases: tuple[str, ...] = ()  # Other codes and names that people and datasets use for it.
    has_rules: bool = False  # Whether `prepare_text` reads it. Other text goes to a model as it is written.
    has_phonemes: bool = False  # Whether `phonemize` can say its words.
    voices: tuple[str, ...] = ()  # Built-in voices that speak the demo dataset. The first is the default voice.
    sentences: Sentences = field(default_factory=Sentences)
    recognition: Recognition = field(default_factory=Recognition)
