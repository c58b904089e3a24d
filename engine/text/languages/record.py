"""The `Language` record, which holds all that is particular to one language."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from engine.text.languages.rules import Rules
from engine.text.phonemes.notation import Accent, DerivedAccent
from engine.text.scripts import LATIN_SCRIPT, Script


@dataclass(frozen=True)
class Phonemiser:
    """A language's grapheme-to-phoneme (G2P) conversion."""

    accent: Accent
    other_accents: Mapping[str, Accent | DerivedAccent] = field(default_factory=dict)  # By name.
    alphabet: str = ""  # Its phonemes. A model learns them all, even those that are rare in its data.
    # Returns a word in letters that espeak-ng has rules for.
    plain_letters: Callable[[str], str] | None = None
    # Takes espeak-ng's place. It is given all of a sentence's words and marks, and returns the phonemes of each.
    say_words: Callable[[Sequence[str], Accent], list[str]] | None = None
    # Corrects espeak-ng's phonemes for a word, given the word and those, as Hindi's schwa deletion does.
    post_process: Callable[[str, str], str] | None = None


@dataclass(frozen=True)
class Sentences:
    """Built-in texts for previews, evaluation, recording and the demo dataset. A language may leave any empty."""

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
    # What the Record tab offers to read, in under 30 s.
    passage: str = ""
    # What a speaker reads, one at a time, to record a dataset of their voice.
    prompts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Recognition:
    """How speech in a language is transcribed (ASR) and scored."""

    whisper: str = "small"  # The smallest size of Whisper that writes it well.
    unfit_whispers: tuple[str, ...] = ()  # Sizes whose transcripts of it are of no use.
    mistaken_for: tuple[str, ...] = ()  # Whisper's codes for the languages that it takes this one for.
    max_tokens_per_s: int = 26  # Past this rate Whisper is hallucinating.
    min_fit: float = 0.4  # A transcript that fits its recording less well than this is taken to be wrong.
    local_fit_margin: float = 0.05  # How much worse than that its worst few seconds may fit.
    has_loose_spacing: bool = False  # If so, it is scored by CER, without the spaces, and not by WER.


@dataclass(frozen=True, eq=False)
class Language:
    """One language. `registry.py` lists them all."""

    code: str
    name: str  # In English.
    native_name: str
    script: Script = LATIN_SCRIPT
    aliases: tuple[str, ...] = ()  # Other codes and names that people and datasets use for it.
    code_page: str = ""  # What Windows in this language writes the names in a zip in, if not in Unicode.
    # Very common words, in small letters, by which language detection tells it from others in its script.
    marker_words: Container[str] = frozenset()
    # Says whether a word, as a text writes it, is an everyday one. A book's other words are listed as its names.
    is_ordinary_word: Callable[[str], bool] | None = None
    rules: Rules | None = None  # With none, its text goes to a model as it is written.
    phonemiser: Phonemiser | None = None  # With none, its words are said as in the first language in its script.
    english_accent: str | None = None  # Of its speakers' English, and of the English words in its sentences.
    alphabet: str = ""  # Its small letters. A model learns them all, even those that are rare in its data.
    letters_per_s: float = 13.5  # In read speech. Vowel signs count, and so does each letter of a Hangul syllable.
    # Returns the pieces that a model of morphemes needs for these texts.
    morpheme_vocabulary: Callable[[Iterable[str]], set[str]] | None = None
    voices: tuple[str, ...] = ()  # Built-in voices that speak the demo dataset. The first is the default voice.
    sentences: Sentences = field(default_factory=Sentences)
    recognition: Recognition = field(default_factory=Recognition)

    @property
    def has_rules(self) -> bool:
        """Whether it has text normalisation rules, so that `prepare_text` reads it."""
        return self.rules is not None

    @property
    def has_phonemes(self) -> bool:
        """Whether it has a phonemiser of its own."""
        return self.phonemiser is not None
